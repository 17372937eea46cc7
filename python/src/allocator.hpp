#pragma once

#include <nanobind/nanobind.h>

#include <warptune/device.hpp>

namespace warptune::python {

/// Has tuning on a GPU take its memory from a framework's pool, if the framework offers one.
void lend_allocator(nanobind::handle framework, Device device);

}  // namespace warptune::python

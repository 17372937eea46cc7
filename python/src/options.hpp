#pragma once

#include <nanobind/nanobind.h>

#include <warptune/options.hpp>

namespace warptune::python {

namespace nb = nanobind;

// `owner` is given the Python functions that these keep.
Source to_source(nb::handle object, nb::list& owner);
/// From an object with an attribute for each option. The reference is left to the caller.
Options to_options(nb::handle object, nb::list& owner);

OnMiss to_on_miss(nb::handle object);

}  // namespace warptune::python

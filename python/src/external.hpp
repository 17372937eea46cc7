#pragma once

#include <nanobind/nanobind.h>

#include <warptune/compile.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// From the class of that name in `_external.py`. `owner` is given its function.
ExternalCompiler to_external_compiler(nb::handle object, nb::list& owner);

}  // namespace warptune::python

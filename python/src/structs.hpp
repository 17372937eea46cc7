#pragma once

#include <nanobind/nanobind.h>

#include <warptune/signature.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// The bytes of a struct parameter, from a dict of its numbers and tensors by path, such as "p.sizes[1]".
/// Each is checked as an argument would be.
nb::bytes pack_struct(const Signature& signature, std::size_t position, nb::handle values);

}  // namespace warptune::python

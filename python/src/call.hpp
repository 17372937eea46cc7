#pragma once

#include <nanobind/nanobind.h>

#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/reference.hpp>

#include "interpreter.hpp"

namespace warptune::python {

enum class Effect : std::uint8_t { none, writes };

/// Makes a `Call` of Python's arguments to `kernel`, and gives it to `action` without the GIL.
/// `keywords` may be null. Returns the outputs of a kernel with tensors, and else None.
nb::object make_call(nb::handle kernel, nb::handle positional, nb::handle keywords, Effect effect,
                     FunctionRef<void(const Call&)> action);

/// The kernel, the positional and keyword arguments, and the arranged ones or None, of the call that this
/// thread is making. Or None.
nb::object current_call();

/// Hands a reference's work to `function`, along with the Python arguments of the call that is being tuned.
void run_reference(const Callback& function, const ReferenceCall& call);

}  // namespace warptune::python

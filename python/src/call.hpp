#pragma once

#include <nanobind/nanobind.h>

#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/reference.hpp>

#include "interpreter.hpp"

namespace warptune::python {

/// Makes a `Call` of Python's arguments to `kernel`, and gives it to `action` without the GIL.
/// `keywords` may be null.
void make_call(nb::handle kernel, nb::handle positional, nb::handle keywords,
               FunctionRef<void(const Call&)> action);

/// The kernel, and the positional and keyword arguments, of the call that this thread is making. Or None.
nb::object current_call();

/// Hands a reference's work to `function`, along with the Python arguments of the call that is being tuned.
void run_reference(const Callback& function, const ReferenceCall& call);

}  // namespace warptune::python

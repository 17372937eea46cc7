#pragma once

#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// Calls `action` with each complex number in the precision that its parameter declares. The call must pass
/// every parameter.
void with_declared_precision(const Call& call, const Signature& interface,
                             FunctionRef<void(const Call&)> action);

}  // namespace warptune

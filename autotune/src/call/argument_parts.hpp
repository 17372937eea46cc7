// The pointers and the numbers in a call's arguments, also inside structs.
#pragma once

#include <string>
#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// Replaces the pointer that lies at `place`.
void redirect_at(void* place, FunctionRef<void*(const void*)> redirect);

/// Calls `visit(pointer, offset, path)` for each pointer in a parameter, which may be the parameter itself.
void for_each_pointer(const Parameter& part, std::size_t offset, const std::string& path,
                      FunctionRef<void(const Parameter&, std::size_t, const std::string&)> visit);

/// The call's scalar arguments, struct fields and hints.
Config shape_of(const Call& call, const Signature& interface);

}  // namespace warptune

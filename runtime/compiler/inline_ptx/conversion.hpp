#pragma once

#include "instruction.hpp"

namespace warptune::ptx {

/// The integer of type `to` that is nearest to `value`.
Value* saturate(Builder& builder, Value* value, bool is_signed, Type to);

}  // namespace warptune::ptx

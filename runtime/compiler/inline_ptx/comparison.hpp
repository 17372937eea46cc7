#pragma once

#include "instruction.hpp"

namespace warptune::ptx {

/// Takes a modifier such as `.lt`.
llvm::CmpInst::Predicate take_integer_condition(Instruction& instruction, bool is_signed);

}  // namespace warptune::ptx

#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// Whether a loop needs more registers than a thread has, and `rematerialize` would free many.
bool is_short_of_registers(llvm::Function& function);

/// LLVM hoists and shares all the arithmetic that it can, since NVPTX has endless registers, and ptxas then
/// spills the results. Where a loop is short of registers, this computes such values again where they are
/// used. No pass that hoists or shares code may follow.
void rematerialize(llvm::Function& function);

}  // namespace warptune

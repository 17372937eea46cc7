#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// CUDA's half and bfloat16 operators are inline PTX, all of which Clang takes for convergent and maybe
/// endless. This says otherwise in each innermost loop that LLVM could then unroll.
void let_half_loops_unroll(llvm::Function& function);

}  // namespace warptune

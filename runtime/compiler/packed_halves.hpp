#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// LLVM joins two 16-bit values with a shift and an or. This makes it `mov.b32 {low, high}`, which ptxas
/// merges with the conversions before it into one that is many times as fast.
void pack_halves(llvm::Function& function);

}  // namespace warptune

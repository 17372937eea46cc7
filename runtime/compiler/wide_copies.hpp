#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// Assigning a float4 or an int4 is a memcpy, which LLVM would do 8 bytes at a time, or in part through local
/// memory. This makes short copies and fills loads and stores of 16, on each side that is aligned.
void widen_copies(llvm::Function& function);

}  // namespace warptune

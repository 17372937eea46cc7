#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// Assigning a float4 or an int4 is a memcpy, which LLVM would do 8 bytes at a time. This makes short,
/// aligned copies and fills loads and stores of 16.
void widen_copies(llvm::Function& function);

}  // namespace warptune

#pragma once

namespace llvm {
class Function;
}

namespace warptune {

/// Computes the shared addresses that inline PTX takes in 32 bits, as a base plus a constant. Addresses that
/// differ by a constant then need one register in all, since ptxas puts the constant into the instruction.
void split_shared_addresses(llvm::Function& function);

/// Gives such an address to each ldmatrix and stmatrix that has a generic one. They reach only shared memory,
/// but ptxas spends three instructions on each generic address.
void share_matrix_addresses(llvm::Function& function);

}  // namespace warptune

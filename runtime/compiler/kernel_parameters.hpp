#pragma once

namespace llvm {
class Module;
}

namespace warptune {

/// Makes each kernel's struct parameters __grid_constant__ if they are only read. LLVM would otherwise copy
/// one to local memory as soon as its address went to inline PTX or to a call. Best run after inlining.
void keep_read_parameters_in_place(llvm::Module& module);

}  // namespace warptune

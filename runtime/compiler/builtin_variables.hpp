#pragma once

namespace llvm {
class Module;
}

namespace warptune {

/// The prelude declares threadIdx and its kin as plain variables, so that they have nvcc's types. This gives
/// each function a copy that is read from the special registers.
void lower_builtin_variables(llvm::Module& module);

}  // namespace warptune

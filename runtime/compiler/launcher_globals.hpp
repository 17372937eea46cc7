#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace warptune {

/// Takes the place of the module's constructors: `warptune_initialize`, which initialises the variables that
/// `entry` can reach. The others register the file with PyTorch or Python, whose libraries are not there.
llvm::Function& gather_initializers(llvm::Module& module, const llvm::Function& entry);

}  // namespace warptune

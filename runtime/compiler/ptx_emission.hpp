#pragma once

#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace warptune {

/// Optimised IR to PTX, in the forms that ptxas makes fast code of.
std::string emit_ptx(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace warptune

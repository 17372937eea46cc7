#pragma once

#include <warptune/compile.hpp>

namespace llvm {
class Module;
}

namespace warptune {

/// Has the kernel find each `__device__` variable through an address in constant memory, which the library
/// can point at another stage's. A GPU reads a variable's address from there in any case.
void reach_variables_by_address(llvm::Module& module, Binary& binary);
/// The same for PTX from another compiler.
void reach_variables_by_address(Binary& binary);

}  // namespace warptune

#pragma once

#include "compile/protocol.hpp"

namespace llvm {
class Module;
}

namespace warptune {

/// Replaces what only a GPU has, its intrinsics and libdevice, with the C library and our host library.
void link_cpu_builtins(llvm::Module& module, const CompileRequest& request);

/// Throws an error that names the first instruction, function or variable that nothing here defines.
void refuse_undefined(const llvm::Module& module);

}  // namespace warptune

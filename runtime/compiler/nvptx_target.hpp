#pragma once

#include "compile/protocol.hpp"

namespace llvm {
class Module;
}

namespace warptune {

/// IR to PTX.
void compile_for_gpu(llvm::Module& module, const CompileRequest& request, Binary& binary);

}  // namespace warptune

#pragma once

#include "compile/protocol.hpp"

namespace llvm {
class Module;
}

namespace warptune {

/// NVPTX IR to a shared object for this host, with the interface of cpu/abi.hpp.
void compile_for_cpu(llvm::Module& module, const CompileRequest& request, Binary& binary);

}  // namespace warptune

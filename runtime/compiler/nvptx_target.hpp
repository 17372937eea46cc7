#pragma once

#include "compile/protocol.hpp"
#include "kernel_facts.hpp"

namespace llvm {
class Module;
}

namespace warptune {

/// IR to PTX.
void compile_for_gpu(llvm::Module& module, const KernelFacts& facts, const CompileRequest& request,
                     Binary& binary);

}  // namespace warptune

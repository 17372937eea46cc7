#pragma once

#include "compile/protocol.hpp"

namespace clang {
class CodeGenerator;
}

namespace warptune {

/// Gives each kernel its cluster and its limit of registers. Clang drops __cluster_dims__ and __maxnreg__ on
/// the way to NVPTX, so this runs while the AST still stands.
void set_kernel_attributes(clang::CodeGenerator& generator, const CompileRequest& request);

}  // namespace warptune

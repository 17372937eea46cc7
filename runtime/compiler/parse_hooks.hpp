#pragma once

#include <memory>
#include <string>
#include "compile/protocol.hpp"

namespace clang {
class ASTConsumer;
class CompilerInstance;
}  // namespace clang

namespace warptune {

/// Has the parser skip the bodies of host functions, and of kernels that the request cannot mean. That saves
/// time, and host code need only be well bracketed. A launcher's source keeps its host functions.
std::unique_ptr<clang::ASTConsumer> with_source_hooks(clang::CompilerInstance& compiler,
                                                      std::unique_ptr<clang::ASTConsumer> consumer,
                                                      const CompileRequest& request);

/// For a header that `writer` precompiles. Skips host functions, and leaves out the lists whose every member
/// each later compile would load.
std::unique_ptr<clang::ASTConsumer> with_header_hooks(clang::CompilerInstance& compiler,
                                                      std::unique_ptr<clang::ASTConsumer> writer);

}  // namespace warptune

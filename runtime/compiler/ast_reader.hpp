#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"
#include "kernel_facts.hpp"

namespace clang {
class ASTContext;
class CodeGenerator;
class Decl;
class Sema;
}  // namespace clang

namespace warptune {

/// Source to append so that a name with template arguments or parameter types is resolved. Empty for a plain
/// name.
std::string instantiation_of(const std::string& name);

/// The kernels and the variables that `read_kernel` looks at, of those parsed in this run.
std::vector<clang::Decl*> kernels_and_variables(const clang::ASTContext& ast);

/// Finds the kernel or the launcher that the request names, or else the only kernel. Throws a CompileError
/// otherwise.
KernelFacts read_kernel(clang::Sema& sema, clang::CodeGenerator& symbols, const CompileRequest& request);

}  // namespace warptune

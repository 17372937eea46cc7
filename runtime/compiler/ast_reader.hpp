#pragma once

#include <string>

#include "kernel_facts.hpp"

namespace clang {
class ASTContext;
class CodeGenerator;
}  // namespace clang

namespace warptune {

/// Source to append so that a name with template arguments is instantiated. Empty for a plain name.
std::string instantiation_of(const std::string& name);

/// Finds the kernel that `name` means, or the only one if `name` is empty. Throws a CompileError otherwise.
KernelFacts read_kernel(clang::ASTContext& ast, clang::CodeGenerator& symbols, const std::string& name);

}  // namespace warptune

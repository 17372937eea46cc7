#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compile/protocol.hpp"
#include "kernel_facts.hpp"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace warptune {

struct Translation {
  /// Unoptimised. Null if there were errors.
  std::unique_ptr<llvm::Module> module;
  std::optional<KernelFacts> kernel;
  std::string diagnostics;
  std::vector<Dependency> dependencies;
  /// An include was not found, which creating a file can mend.
  bool lacks_a_file = false;
};

/// CUDA source to NVPTX IR. The CPU device starts from the same IR, so both see one language.
Translation translate(const CompileRequest& request, llvm::LLVMContext& context);

/// Plain C++ to IR for the host.
std::unique_ptr<llvm::Module> translate_for_host(const std::string& path, const CompileRequest& request,
                                                 llvm::LLVMContext& context);

/// Writes the precompiled form of the prelude to `output`, and returns the files that it was made from.
std::vector<Dependency> precompile_prelude(const CompileRequest& request, const std::string& output);

}  // namespace warptune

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
  /// The bytes of the headers and the source that come before the defines.
  std::size_t covered = 0;
  /// An include was not found, which creating a file can mend.
  bool lacks_a_file = false;
};

/// CUDA source to NVPTX IR, or `for_host` to the host's. The CPU device starts from the same IR, so both see
/// one language. Defines that must precede the prelude are moved to the request's flags.
Translation translate(CompileRequest& request, llvm::LLVMContext& context);

/// Plain C++ to IR for the host.
std::unique_ptr<llvm::Module> translate_for_host(const std::string& path, const CompileRequest& request,
                                                 llvm::LLVMContext& context,
                                                 std::vector<std::string> flags = {"-nostdinc",
                                                                                   "-fno-exceptions"});

}  // namespace warptune

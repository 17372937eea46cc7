#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>
#include <warptune/compile.hpp>

namespace llvm {
class Function;
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace warptune {

/// NVPTX's number for __shared__ memory.
inline constexpr unsigned shared_address_space = 3;

void initialize_llvm();

/// Collects the back end's errors, on which LLVM would otherwise exit. `emit` throws them.
void capture_backend_errors(llvm::LLVMContext& context);

/// Drops what these do not lead to, and makes the rest private.
void drop_all_but(llvm::Module& module, const std::vector<std::string>& symbols);
/// Drops all but the binary's kernels, what they use, and `variables`. Variables that are dropped lose their
/// symbol.
void keep_only(llvm::Module& module, Binary& binary, std::vector<std::string> variables = {});

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& triple, const std::string& cpu,
                                                  const std::string& features);
/// Edits a function's instructions, but not its blocks and branches.
using FunctionChange = std::function<void(llvm::Function&)>;

/// `options` are LLVM's own, which are global: they hold until the next call.
void optimize(llvm::Module& module, llvm::TargetMachine& machine,
              const std::vector<std::string>& options = {}, const FunctionChange& before_unrolling = {});
std::string print_ir(const llvm::Module& module);
/// How IR becomes PTX.
struct PtxOptions {
  /// Comes after all of LLVM's passes over the IR, so that none undoes it.
  FunctionChange last_change;
  /// Leaves out the passes that make values live longer to spare instructions.
  bool spares_registers = false;
  /// Whether arithmetic may move into the branch that uses it.
  bool sinks = true;
};
/// PTX for a GPU, and an object file for the host.
std::string emit(llvm::Module& module, llvm::TargetMachine& machine, const PtxOptions& options = {});

}  // namespace warptune

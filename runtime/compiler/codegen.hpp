#pragma once

#include <memory>
#include <string>
#include <vector>
#include <warptune/compile.hpp>

namespace llvm {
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

/// Drops all but the kernel and what it uses. Variables that it does not use lose their symbol.
void keep_only(llvm::Module& module, Binary& binary);

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& triple, const std::string& cpu,
                                                  const std::string& features);
/// `options` are LLVM's own, which are global: they hold until the next call.
void optimize(llvm::Module& module, llvm::TargetMachine& machine,
              const std::vector<std::string>& options = {});
std::string print_ir(const llvm::Module& module);
/// PTX for a GPU, and an object file for the host.
std::string emit(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace warptune

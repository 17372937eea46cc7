#include "nvptx_target.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "codegen.hpp"
#include "command_line.hpp"
#include "flags.hpp"
#include "half_loops.hpp"
#include "kernel_parameters.hpp"
#include "local_tensor_maps.hpp"
#include "ptx_emission.hpp"

namespace warptune {
namespace {

/// libdevice asks whether it must be exact. LLVM would answer no, and nvcc says yes.
void answer_libdevice(llvm::Module& module, const Flags& flags) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (call == nullptr || !llvm::getConstantStringInfo(call->getArgOperand(0), question)) continue;
    if (question != "__CUDA_PREC_SQRT" && question != "__CUDA_PREC_DIV") continue;
    const bool is_exact = question == "__CUDA_PREC_SQRT" ? flags.precise_root : flags.precise_division;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), is_exact ? 1 : 0));
    call->eraseFromParent();
  }
}

/// Clang does not undo the doubling of '%' in a statement that has no operands.
void unescape(llvm::CallInst& call) {
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  if (assembly == nullptr || !assembly->getAsmString().contains("%%")) return;
  std::string text = assembly->getAsmString().str();
  for (std::size_t at = text.find("%%"); at != std::string::npos; at = text.find("%%", at)) text.erase(at, 1);
  call.setCalledOperand(llvm::InlineAsm::get(assembly->getFunctionType(), text,
                                             assembly->getConstraintString(), assembly->hasSideEffects()));
}

void follow_nvcc(llvm::Module& module, const Flags& flags) {
  answer_libdevice(module, flags);
  for (llvm::Function& function : module) {
    // A call that takes an address keeps the caller's array or struct in local memory.
    if (std::ranges::any_of(function.args(),
                            [](const llvm::Argument& each) { return each.getType()->isPointerTy(); }))
      function.addFnAttr("function-inline-threshold", "200000");
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) unescape(*call);
      if (!flags.precise_division && instruction.getOpcode() == llvm::Instruction::FDiv &&
          instruction.getType()->isFloatTy())
        instruction.setHasApproxFunc(true);
    }
  }
}

std::vector<std::string> options_like_nvcc(const Flags& flags, int unroll_limit) {
  return {// With LLVM's own limit, loops over accumulators stay rolled and the arrays go to local memory.
          "-unroll-threshold=2000", "-pragma-unroll-threshold=" + std::to_string(unroll_limit),
          // Other loops are unrolled four times, which puts that many loads in flight.
          "-unroll-runtime", "-unroll-max-count=4", "-unroll-partial-threshold=300",
          "-scev-cheap-expansion-budget=64",
          // The inliner would give up on a long function before it had read the function's own threshold.
          "-inline-cost-full",
          // ptxas fuses libdevice's products and sums, so that they round as they do with nvcc.
          flags.fuse ? "-nvptx-fma-level=1" : "-nvptx-fma-level=0"};
}

/// Of the arrays that could have been registers.
std::uint64_t local_array_bytes(const llvm::Module& module) {
  constexpr std::uint64_t smallest = 32;  // Leaves out libdevice's own.
  constexpr std::uint64_t all_registers = 1024;
  std::uint64_t total = 0;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      const auto size = local != nullptr ? local->getAllocationSize(module.getDataLayout()) : std::nullopt;
      if (size && *size >= smallest && *size <= all_registers) total += *size;
    }
  }
  return total;
}

/// A function that was passed by its address may become known only after the inliner has run.
void optimize_and_inline(llvm::Module& module, llvm::TargetMachine& machine,
                         const std::vector<std::string>& options) {
  std::vector<std::string> passed;
  for (const llvm::Function& function : module) {
    if (function.hasAddressTaken() && !function.hasFnAttribute(llvm::Attribute::NoInline))
      passed.push_back(function.getName().str());
  }
  optimize(module, machine, options, let_half_loops_unroll);
  const bool is_called = std::ranges::any_of(passed, [&](const std::string& name) {
    const llvm::Function* function = module.getFunction(name);
    return function != nullptr && !function->isDeclaration() && !function->use_empty() &&
           !function->hasAddressTaken();
  });
  if (is_called) optimize(module, machine, options, let_half_loops_unroll);
}

/// With no limit, a `#pragma unroll` on a long outer loop keeps ptxas busy for minutes. So the limit is
/// lifted only if that gets an array out of local memory. Returns null if `module` itself is the one to use.
std::unique_ptr<llvm::Module> optimize_arrays_away(llvm::Module& module, llvm::TargetMachine& machine,
                                                   const Flags& flags) {
  constexpr int usual_limit = 8192;
  constexpr int lifted_limit = 1'000'000;
  constexpr unsigned too_small_to_matter = 500;
  std::unique_ptr<llvm::Module> unrolled = llvm::CloneModule(module);
  optimize_and_inline(module, machine, options_like_nvcc(flags, usual_limit));
  if (local_array_bytes(module) == 0 || module.getInstructionCount() < too_small_to_matter) return nullptr;
  optimize_and_inline(*unrolled, machine, options_like_nvcc(flags, lifted_limit));
  return local_array_bytes(*unrolled) < local_array_bytes(module) ? std::move(unrolled) : nullptr;
}

/// ptxas would give a mangled name, or for a variable only a warning.
void refuse_unresolved(const llvm::Module& module) {
  for (const llvm::GlobalObject& object : module.global_objects()) {
    const llvm::StringRef name = object.getName();
    if (!object.isDeclaration() || object.use_empty() || name.starts_with("llvm.") ||
        object.getAddressSpace() == shared_address_space ||
        llvm::is_contained({"vprintf", "malloc", "free", "__assertfail"}, name) ||
        name.starts_with("__cuda_syscall"))
      continue;
    throw CompileError("error: " + llvm::demangle(name) + " is used, but has no definition for the device");
  }
}

}  // namespace

void compile_for_gpu(llvm::Module& module, const CompileRequest& request, Binary& binary) {
  const Flags flags(request.flags);
  llvm::Function& kernel = *module.getFunction(binary.symbol);
  follow_nvcc(module, flags);
  const auto machine = make_machine(module.getTargetTriple().str(), llvm_target(request).name(),
                                    kernel.getFnAttribute("target-features").getValueAsString().str());
  const std::unique_ptr<llvm::Module> unrolled = optimize_arrays_away(module, *machine, flags);
  llvm::Module& optimized = unrolled ? *unrolled : module;
  refuse_unresolved(optimized);
  keep_read_parameters_in_place(optimized);
  if (request.keep_ir) binary.ir = print_ir(optimized);
  binary.ptx = emit_ptx(optimized, *machine);
  refuse_local_tensor_maps(binary.ptx);
}

}  // namespace warptune

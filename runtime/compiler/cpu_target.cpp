#include "cpu_target.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <warptune/error.hpp>

#include <llvm/Transforms/Utils/Cloning.h>
#include "codegen.hpp"
#include "cpu_builtins.hpp"
#include "inline_ptx/translate.hpp"
#include "kernel_name.hpp"
#include "shared_object.hpp"

namespace warptune {
namespace {

/// Turns each __shared__ variable into an offset from the block's memory, and returns where the dynamic
/// part starts. The host treats NVPTX's address spaces as one, so nothing else needs rewriting.
std::uint64_t place_shared_variables(llvm::Module& module) {
  std::vector<llvm::GlobalVariable*> variables;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == shared_address_space) variables.push_back(&variable);
  }
  std::ranges::stable_partition(variables, [](const auto* variable) { return !variable->isDeclaration(); });
  // Every extern variable names the same address, so all take the strictest alignment.
  llvm::Align dynamic_alignment(16);
  for (const auto* variable : variables) {
    if (variable->isDeclaration())
      dynamic_alignment = std::max(dynamic_alignment, variable->getAlign().valueOrOne());
  }

  llvm::IRBuilder<> builder(module.getContext());
  const llvm::FunctionCallee block_memory =
      module.getOrInsertFunction("warptune_cpu_shared", builder.getPtrTy());
  const llvm::DataLayout& layout = module.getDataLayout();
  std::uint64_t end = 0;
  for (llvm::GlobalVariable* variable : variables) {
    const bool is_dynamic = variable->isDeclaration();
    const std::uint64_t offset =
        llvm::alignTo(end, is_dynamic ? dynamic_alignment : layout.getPreferredAlign(variable));
    end = offset + (is_dynamic ? 0 : layout.getTypeAllocSize(variable->getValueType()).getFixedValue());
    llvm::convertUsersOfConstantsToInstructions({variable});
    for (llvm::Use& use : llvm::make_early_inc_range(variable->uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      if (user == nullptr)
        throw CompileError("the CPU device cannot keep a __shared__ address in a static variable");
      builder.SetInsertPoint(user->getFunction()->getEntryBlock().begin());
      llvm::Value* address =
          builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.CreateCall(block_memory), offset);
      use.set(builder.CreateAddrSpaceCast(address, variable->getType()));
    }
    variable->eraseFromParent();
  }
  return end;
}

/// KernelInfo::run, which unpacks the parameters and calls the kernel.
llvm::Function* add_entry(llvm::Module& module, llvm::Function& kernel) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* entry =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                             llvm::GlobalValue::ExternalLinkage, "warptune_run", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));
  builder.CreateCall(module.getOrInsertFunction("warptune_cpu_enter", builder.getVoidTy(), pointer),
                     entry->getArg(0));
  std::vector<llvm::Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    llvm::Value* address = builder.CreateLoad(
        pointer, builder.CreateConstGEP1_64(pointer, entry->getArg(1), parameter.getArgNo()));
    arguments.push_back(parameter.hasByValAttr()
                            ? address
                            : builder.CreateAlignedLoad(parameter.getType(), address, llvm::Align(1)));
  }
  kernel.setCallingConv(llvm::CallingConv::C);
  kernel.removeFnAttr(llvm::Attribute::NoInline);
  builder.CreateCall(&kernel, arguments)
      ->setAttributes(kernel.getAttributes().removeFnAttributes(module.getContext()));
  builder.CreateRetVoid();
  return entry;
}

void forget_gpu(llvm::Module& module, const llvm::Function& entry) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    const bool exported =
        &object == &entry || (llvm::isa<llvm::GlobalVariable>(object) && object.hasWeakAnyLinkage());
    if (!object.isDeclaration() && !exported) object.setLinkage(llvm::GlobalValue::InternalLinkage);
    object.setComdat(nullptr);
    if (!object.hasLocalLinkage()) object.setDSOLocal(false);
  }
  for (llvm::Function& function : module) {
    for (const char* name :
         {"target-cpu", "target-features", "tune-cpu", "denormal-fp-math-f32", "frame-pointer"}) {
      function.removeFnAttr(name);
    }
  }
}

bool synchronises(const llvm::Module& module) {
  return std::ranges::any_of(module, [](const llvm::Function& function) {
    return function.getName().starts_with("warptune_cpu_meet");
  });
}

/// Enough for every function to be active at once.
std::uint64_t stack_bytes(const llvm::Module& module) {
  std::uint64_t total = 0;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local == nullptr) continue;
      const auto size = local->getAllocationSize(module.getDataLayout());
      total += (size ? size->getFixedValue() : 0) + local->getAlign().value();
    }
  }
  return total;
}

/// An object file that exports the kernel's `KernelInfo` under `info_symbol`.
std::string compile_kernel(llvm::Module& module, const std::string& symbol, const std::string& info_symbol,
                           const CompileRequest& request, Binary& binary) {
  translate_inline_ptx(module);
  const auto machine = make_machine(llvm::sys::getProcessTriple(), request.cpu, "");
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  if (llvm::NamedMDNode* flags = module.getModuleFlagsMetadata()) flags->eraseFromParent();

  llvm::Function& kernel = *module.getFunction(symbol);
  const std::uint64_t max_threads = kernel.getFnAttributeAsParsedInteger("nvvm.maxntid");
  // An extern "C" kernel may have the name of a function that the C library is asked for.
  kernel.setName("warptune_body");
  const std::uint64_t shared_bytes = place_shared_variables(module);
  llvm::Function* entry = add_entry(module, kernel);
  link_cpu_builtins(module, request);
  const bool waits = synchronises(module);
  forget_gpu(module, *entry);
  optimize(module, *machine);
  refuse_undefined(module);

  llvm::IRBuilder<> builder(module.getContext());
  llvm::Constant* info = llvm::ConstantStruct::getAnon(
      {entry, builder.getInt64(shared_bytes), builder.getInt64(stack_bytes(module)),
       builder.getInt64(max_threads), builder.getInt64(waits ? 1 : 0)});
  module.getOrInsertGlobal(info_symbol, info->getType())->setInitializer(info);
  entry->setLinkage(llvm::GlobalValue::InternalLinkage);
  if (request.keep_ir) binary.ir += print_ir(module);
  return emit(module, *machine);
}

}  // namespace

void compile_for_cpu(llvm::Module& module, const CompileRequest& request, Binary& binary) {
  // Each kernel lays out its own shared memory, and so is compiled apart. The linker unites their variables.
  std::vector<std::string> variables;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.isConstant() || variable.isDeclaration() ||
        variable.getAddressSpace() == shared_address_space)
      continue;
    variable.setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    variables.push_back(variable.getName().str());
  }
  std::vector<std::string> objects;
  for (const std::string& kernel : kernels_of(binary)) {
    const std::unique_ptr<llvm::Module> alone = llvm::CloneModule(module);
    std::vector<std::string> kept = variables;
    kept.push_back(kernel);
    drop_all_but(*alone, kept);
    objects.push_back(compile_kernel(*alone, kernel,
                                     binary.kernels.empty() ? "warptune_kernel" : "warptune_kernel." + kernel,
                                     request, binary));
  }
  binary.image = link_shared_object(objects);
}

}  // namespace warptune

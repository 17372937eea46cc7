#include "cpu_target.hpp"

#include <lld/Common/Driver.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "codegen.hpp"
#include "cpu_builtins.hpp"
#include "system/descriptor.hpp"
#include "system/files.hpp"

LLD_HAS_DRIVER(elf)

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

void forget_gpu(llvm::Module& module, const llvm::Function& entry, const Binary& binary) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    const bool exported =
        &object == &entry || std::ranges::count(binary.variables, object.getName(), &Variable::symbol) != 0;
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

/// lld replaces its output by renaming, which a file in memory does not allow, so it writes to standard
/// output.
std::string link_shared_object(const std::string& object) {
  const Descriptor input = Descriptor::in_memory(object);
  const Descriptor output = Descriptor::in_memory();
  const std::string input_path = input.path();
  const std::array command{"ld.lld", "-shared", "-Bsymbolic", "--threads=1", input_path.c_str(), "-o", "-"};
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::DriverDef elf{.f = lld::Gnu, .d = &lld::elf::link};
  dup2(output.get(), STDOUT_FILENO);
  const int status = lld::lldMain(command, stream, stream, elf).retCode;
  llvm::outs().flush();
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (status != 0) throw Error("linking failed: " + messages);
  return read_file(output.path());
}

}  // namespace

void compile_for_cpu(llvm::Module& module, const CompileRequest& request, Binary& binary) {
  refuse_inline_ptx(module);
  const auto machine = make_machine(llvm::sys::getProcessTriple(), request.cpu, "");
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  if (llvm::NamedMDNode* flags = module.getModuleFlagsMetadata()) flags->eraseFromParent();

  llvm::Function& kernel = *module.getFunction(binary.symbol);
  const std::uint64_t max_threads = kernel.getFnAttributeAsParsedInteger("nvvm.maxntid");
  // An extern "C" kernel may have the name of a function that the C library is asked for.
  kernel.setName("warptune_body");
  const std::uint64_t shared_bytes = place_shared_variables(module);
  llvm::Function* entry = add_entry(module, kernel);
  link_cpu_builtins(module, request);
  const bool waits = synchronises(module);
  forget_gpu(module, *entry, binary);
  optimize(module, *machine);
  refuse_undefined(module);

  llvm::IRBuilder<> builder(module.getContext());
  llvm::Constant* info = llvm::ConstantStruct::getAnon(
      {entry, builder.getInt64(shared_bytes), builder.getInt64(stack_bytes(module)),
       builder.getInt64(max_threads), builder.getInt64(waits ? 1 : 0)});
  module.getOrInsertGlobal("warptune_kernel", info->getType())->setInitializer(info);
  if (request.keep_ir) binary.ir = print_ir(module);
  binary.image = link_shared_object(emit(module, *machine));
}

}  // namespace warptune

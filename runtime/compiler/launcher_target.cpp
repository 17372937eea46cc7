#include "launcher_target.hpp"

#include <dlfcn.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <warptune/error.hpp>

#include <link.h>
#include "codegen.hpp"
#include "compile/cuda_version.hpp"
#include "frontend.hpp"
#include "kernel_name.hpp"
#include "launcher_globals.hpp"
#include "shared_object.hpp"

namespace warptune {
namespace {

constexpr const char* user_entry = "__warptune_enter";
constexpr const char* exported_entry = "warptune_launcher";

/// A kernel's stub or a variable's shadow, which stands for it in host code.
struct Registered {
  std::string host_symbol;
  std::string device_symbol;
};

/// Clang tells which is which only in its calls to the runtime library.
std::vector<Registered> registered_by(const llvm::Module& module, llvm::StringRef registration) {
  std::vector<Registered> all;
  const llvm::Function* calls = module.getFunction("__cuda_register_globals");
  if (calls == nullptr) return all;
  for (const llvm::Instruction& instruction : llvm::instructions(*calls)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::StringRef name;
    if (call != nullptr && call->getCalledOperand()->getName() == registration &&
        llvm::getConstantStringInfo(call->getArgOperand(2), name))
      all.push_back({.host_symbol = call->getArgOperand(1)->getName().str(), .device_symbol = name.str()});
  }
  return all;
}

void define_list(llvm::Module& module, const char* name, std::vector<llvm::Constant*> addresses) {
  auto* pointer = llvm::PointerType::getUnqual(module.getContext());
  addresses.push_back(llvm::ConstantPointerNull::get(pointer));
  auto* type = llvm::ArrayType::get(pointer, addresses.size());
  llvm::GlobalVariable* list = module.getOrInsertGlobal(name, type);
  list->setInitializer(llvm::ConstantArray::get(type, addresses));
  list->setConstant(true);
}

void list_kernels(llvm::Module& module, const std::vector<Registered>& stubs, Binary& binary) {
  std::vector<llvm::Constant*> addresses;
  for (const Registered& stub : stubs) {
    llvm::Function* reached = module.getFunction(stub.host_symbol);
    if (reached == nullptr) continue;
    addresses.push_back(reached);
    binary.kernels.push_back(stub.device_symbol);
  }
  define_list(module, "warptune_kernel_stubs", addresses);
}

std::vector<std::string> list_variables(llvm::Module& module, const std::vector<Registered>& shadows,
                                        const Binary& binary) {
  std::vector<llvm::Constant*> addresses;
  std::vector<std::string> named;
  for (const Variable& variable : binary.variables) {
    const auto registered = std::ranges::find(shadows, variable.symbol, &Registered::device_symbol);
    llvm::GlobalVariable* shadow =
        registered != shadows.end() ? module.getNamedGlobal(registered->host_symbol) : nullptr;
    // Null would end the list.
    addresses.push_back(shadow != nullptr ? static_cast<llvm::Constant*>(shadow)
                                          : module.getFunction(user_entry));
    if (shadow == nullptr) continue;
    named.push_back(variable.symbol);
    if (std::ranges::any_of(shadow->users(), [](const llvm::User* user) {
          return llvm::isa<llvm::LoadInst, llvm::StoreInst>(user);
        })) {
      throw CompileError("error: host code reads or writes the device's variable " +
                         variable.declaration.name + "; use cudaMemcpyToSymbolAsync or cudaGetSymbolAddress");
    }
  }
  define_list(module, "warptune_variable_shadows", addresses);
  return named;
}

std::string runtime_bitcode(const CompileRequest& request) {
  llvm::LLVMContext context;
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(
      *translate_for_host(request.resources + "/host/launcher_runtime.cpp", request, context,
                          {"-fexceptions", "-isystem" + cuda_target_folder(request.cuda) + "/include"}),
      stream);
  return bitcode;
}

void link_runtime(llvm::Module& module, const CompileRequest& request) {
  static const std::string bitcode = runtime_bitcode(request);
  auto runtime = llvm::parseBitcodeFile({bitcode, "runtime"}, module.getContext());
  if (!runtime) throw Error(llvm::toString(runtime.takeError()));
  for (const llvm::Function& own : **runtime) {
    llvm::StringRef name = own.getName();
    llvm::Function* replaced = name.consume_front("warptune_own_") ? module.getFunction(name) : nullptr;
    if (replaced != nullptr && replaced->isDeclaration()) replaced->setName(own.getName());
  }
  if (llvm::NamedMDNode* flags = module.getModuleFlagsMetadata()) flags->eraseFromParent();
  if (llvm::Linker::linkModules(module, std::move(*runtime)))
    throw Error("the launcher's runtime does not link");
}

/// The C and C++ libraries, which every host has.
struct SystemLibraries {
  std::vector<void*> handles;
  std::vector<std::string> paths;

  SystemLibraries() {
    for (const char* name : {"libstdc++.so.6", "libm.so.6", "libgcc_s.so.1", "libc.so.6"}) {
      link_map* loaded = nullptr;
      handles.push_back(dlopen(name, RTLD_LAZY));
      if (handles.back() == nullptr ||
          dlinfo(handles.back(), RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
        throw Error(std::string("a launcher needs ") + name + ", which does not load");
      paths.emplace_back(loaded->l_name);
    }
  }

  [[nodiscard]] bool has(const std::string& symbol) const {
    return std::ranges::any_of(handles,
                               [&](void* handle) { return dlsym(handle, symbol.c_str()) != nullptr; });
  }
};

/// Libraries hold calls that they make only for debugging or on other paths, so each is an error only when
/// it is made.
void refuse_when_called(llvm::Function& function) {
  llvm::Module& module = *function.getParent();
  function.setAttributes({});
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", &function));
  const bool returns_status =
      function.getReturnType()->isIntegerTy(32) && function.getName().starts_with("cu");
  llvm::CallInst* status = builder.CreateCall(
      module.getFunction("warptune_refuse"),
      {builder.CreateGlobalString(llvm::demangle(function.getName())), builder.getInt1(returns_status)});
  status->addParamAttr(1, llvm::Attribute::ZExt);
  if (returns_status) {
    builder.CreateRet(status);
  } else {
    builder.CreateUnreachable();
  }
}

void define_the_rest(llvm::Module& module, const SystemLibraries& system) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration() && !function.isIntrinsic() && !function.hasExternalWeakLinkage() &&
        !system.has(function.getName().str()))
      refuse_when_called(function);
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.isDeclaration() || variable.hasExternalWeakLinkage() ||
        system.has(variable.getName().str()))
      continue;
    if (variable.getName() != "__dso_handle")
      throw CompileError("error: " + llvm::demangle(variable.getName()) +
                         " is used, but only another file or library defines it");
    variable.setInitializer(llvm::Constant::getNullValue(variable.getValueType()));
  }
}

}  // namespace

std::string launcher_entry(const CompileRequest& request) {
  std::string entry = "\n\n#line 1 \"launcher name\"\n";
  const auto [name, parameters] = split_parameter_types(request.name);
  if (!parameters.empty()) {
    entry += "template <class __R> constexpr auto __warptune_overload(__R (*__f)" + parameters +
             ") { return __f; } ";
  }
  entry += std::string("auto* ") + instantiation_variable + " = " +
           (parameters.empty() ? "(&" : "__warptune_overload(&") + name + ");\n";
  if (!request.for_host) return entry;
  return entry + "extern \"C\" void " + user_entry + "(void** __arguments) { __warptune::call(" +
         instantiation_variable + ", __arguments); }\n";
}

std::vector<std::string> compile_launcher(llvm::Module& module, const CompileRequest& request,
                                          Binary& binary) {
  const std::vector<Registered> stubs = registered_by(module, "__cudaRegisterFunction");
  const std::vector<Registered> shadows = registered_by(module, "__cudaRegisterVar");
  const llvm::Function& initialize = gather_initializers(module, *module.getFunction(user_entry));
  drop_all_but(module, {user_entry, initialize.getName().str()});
  list_kernels(module, stubs, binary);
  std::vector<std::string> variables = list_variables(module, shadows, binary);

  static const SystemLibraries system;
  link_runtime(module, request);
  define_the_rest(module, system);
  drop_all_but(module, {exported_entry});
  const auto machine = make_machine(module.getTargetTriple().str(), "", "");
  optimize(module, *machine);
  binary.host_image = link_shared_object({emit(module, *machine)}, system.paths);
  return variables;
}

}  // namespace warptune

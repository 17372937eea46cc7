#include "cpu_builtins.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "cpu_memory.hpp"
#include "frontend.hpp"
#include "inline_ptx/translate.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

constexpr llvm::StringLiteral builtin_prefix = "warptune_cpu_";

/// The C library has these under the same names, for double and with an "f" for float.
constexpr std::array math_functions{
    "acos", "acosh",  "asin", "asinh", "atan",  "atan2", "atanh", "cbrt",   "cos",    "cosh",
    "erf",  "erfc",   "exp",  "exp10", "exp2",  "expm1", "fmod",  "hypot",  "j0",     "j1",
    "jn",   "lgamma", "log",  "log10", "log1p", "log2",  "pow",   "remquo", "sincos", "remainder",
    "sin",  "sinh",   "tan",  "tanh",  "y0",    "y1",    "yn",    "ldexp",  "tgamma"};

bool is_math_function(llvm::StringRef name) {
  return std::ranges::count(math_functions, name) != 0 ||
         (name.ends_with("f") && std::ranges::count(math_functions, name.drop_back()) != 0);
}

/// "fma.rn.ftz.f" is "warptune_cpu_fma_rn_f": the CPU keeps denormals.
std::string builtin_name(llvm::StringRef operation) {
  std::string name = operation.str();
  if (const std::size_t flush = name.find(".ftz"); flush != std::string::npos) name.erase(flush, 4);
  std::ranges::replace(name, '.', '_');
  return builtin_prefix.str() + name;
}

/// What to call in place of `call`'s target, if that cannot run on the CPU.
std::string replacement_for(const llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return {};
  llvm::StringRef name = callee->getName();
  if (name.consume_front("llvm.nvvm.")) return builtin_name(name);
  if (name.consume_front("__nv_")) return is_math_function(name) ? name.str() : "";
  if (name == "llvm.trap") return builtin_name("trap");
  if (name == "vprintf" || name == "__assertfail" || name == "__nvvm_reflect")
    return builtin_name(name.ltrim('_'));
  return {};
}

void redirect_calls(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr) continue;
      const std::string name = replacement_for(*call);
      if (name.empty()) continue;
      call->setCalledFunction(module.getOrInsertFunction(name, call->getFunctionType()));
      call->setAttributes({});
    }
  }
}

void link_needed(llvm::Module& module, const std::string& bitcode) {
  auto library = llvm::getLazyBitcodeModule({bitcode, "library"}, module.getContext());
  if (!library) throw Error(llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    throw Error("the CPU device's library does not link");
  }
}

std::string compile_host_library(const CompileRequest& request) {
  llvm::LLVMContext context;
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*translate_for_host(request.resources + "/host/library.cpp", request, context),
                           stream);
  return bitcode;
}

}  // namespace

void link_cpu_builtins(llvm::Module& module, const CompileRequest& request) {
  static const std::string libdevice = read_file(request.cuda + "/nvvm/libdevice/libdevice.10.bc");
  static const std::string host_library = compile_host_library(request);
  widen_shared_addresses(module);
  count_polls(module);
  redirect_calls(module);
  const auto needs_libdevice = [](const llvm::Function& function) {
    return function.getName().starts_with("__nv_") && !function.use_empty();
  };
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.isDeclaration() && function.use_empty()) function.eraseFromParent();
  }
  if (std::ranges::any_of(module, needs_libdevice)) {
    link_needed(module, libdevice);
    translate_inline_ptx(module);
    redirect_calls(module);
  }
  link_needed(module, host_library);
}

void refuse_undefined(const llvm::Module& module) {
  refuse_untranslated_ptx(module);
  for (const llvm::GlobalObject& object : module.global_objects()) {
    llvm::StringRef name = object.getName();
    if (!object.isDeclaration() || object.use_empty() || name.starts_with("llvm.") ||
        is_math_function(name) ||
        llvm::is_contained({"malloc", "calloc", "free", "snprintf", "clock_gettime"}, name)) {
      continue;
    }
    if (!name.consume_front(builtin_prefix))
      throw CompileError(llvm::demangle(name) + " is used, but not defined");
    std::string operation = name.str();
    std::ranges::replace(operation, '_', '.');
    throw CompileError("the CPU device cannot run the GPU operation '" + operation +
                       "'; give it another path under #ifdef WARPTUNE_CPU");
  }
}

}  // namespace warptune

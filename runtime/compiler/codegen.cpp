#include "codegen.hpp"

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include <algorithm>
#include <warptune/error.hpp>

namespace warptune {
namespace {

struct ErrorCollector : llvm::DiagnosticHandler {
  std::string text;

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() != llvm::DS_Error) return true;
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic.print(printer);
    stream << '\n';
    return true;
  }
};

void run_passes(llvm::Module& module, llvm::TargetMachine* machine,
                llvm::function_ref<llvm::ModulePassManager(llvm::PassBuilder&)> choose) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::PassBuilder builder(machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  choose(builder).run(module, modules);
}

void drop_all_but(llvm::Module& module, const std::string& kernel) {
  for (const char* list : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations"}) {
    if (llvm::GlobalVariable* variable = module.getNamedGlobal(list)) variable->eraseFromParent();
  }
  llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) { return value.getName() == kernel; });
  run_passes(module, nullptr, [](llvm::PassBuilder&) {
    llvm::ModulePassManager passes;
    passes.addPass(llvm::GlobalDCEPass());
    return passes;
  });
}

}  // namespace

void initialize_llvm() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
}

void capture_backend_errors(llvm::LLVMContext& context) {
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>());
}

void keep_only(llvm::Module& module, Binary& binary) {
  llvm::Function* kernel = module.getFunction(binary.symbol);
  if (kernel == nullptr || kernel->isDeclaration()) {
    throw CompileError(binary.signature.name + " is declared, but has no body");
  }
  kernel->setLinkage(llvm::GlobalValue::ExternalLinkage);
  kernel->setComdat(nullptr);
  drop_all_but(module, binary.symbol);
  for (Variable& variable : binary.variables) {
    llvm::GlobalVariable* global = module.getNamedGlobal(variable.symbol);
    if (global == nullptr) {
      variable.symbol.clear();
      continue;
    }
    // The host sets it, even if it is static, so its initial value must not be folded into the code.
    global->setLinkage(llvm::GlobalValue::ExternalLinkage);
    global->setExternallyInitialized(true);
    global->setConstant(false);
  }
}

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& triple, const std::string& cpu,
                                                  const std::string& features) {
  const llvm::Triple parsed(triple);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(parsed, error);
  if (target == nullptr) throw Error(error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      parsed, cpu, features, {}, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

void optimize(llvm::Module& module, llvm::TargetMachine& machine, const std::vector<std::string>& options) {
  std::vector<const char*> words{"warptune"};
  for (const std::string& option : options) words.push_back(option.c_str());
  llvm::cl::ResetAllOptionOccurrences();
  llvm::cl::ParseCommandLineOptions(static_cast<int>(words.size()), words.data());
  run_passes(module, &machine, [](llvm::PassBuilder& builder) {
    return builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  });
}

std::string print_ir(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  const auto type = machine.getTargetTriple().isNVPTX() ? llvm::CodeGenFileType::AssemblyFile
                                                        : llvm::CodeGenFileType::ObjectFile;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    throw Error("LLVM cannot emit code for this target");
  passes.run(module);
  const std::string& errors =
      static_cast<const ErrorCollector*>(module.getContext().getDiagHandlerPtr())->text;
  if (!errors.empty()) throw CompileError(errors);
  return bytes.str().str();
}

}  // namespace warptune

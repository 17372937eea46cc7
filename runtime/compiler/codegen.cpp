#include "codegen.hpp"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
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

#include <llvm/Demangle/Demangle.h>
#include <algorithm>
#include <warptune/error.hpp>
#include "kernel_name.hpp"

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

struct ChangePass : llvm::PassInfoMixin<ChangePass> {
  FunctionChange change;

  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) const {
    change(function);
    return llvm::PreservedAnalyses::none();
  }
};

/// The same for the back end, which has the older kind of passes.
class LastIrPass : public llvm::FunctionPass {
 public:
  explicit LastIrPass(FunctionChange change) : FunctionPass(id), change_(std::move(change)) {}

  bool runOnFunction(llvm::Function& function) override {
    if (change_) change_(function);
    return true;
  }

 private:
  static inline char id = 0;
  FunctionChange change_;
};

/// As addPassesToEmitFile, but true after success.
bool add_ptx_passes(llvm::legacy::PassManager& passes, llvm::TargetMachine& machine,
                    llvm::raw_pwrite_stream& stream, const PtxOptions& options) {
  llvm::TargetPassConfig* config = machine.createPassConfig(passes);
  auto* machine_module = new llvm::MachineModuleInfoWrapperPass(&machine);
  config->setDisableVerify(true);
  config->insertPass(llvm::Pass::lookupPassInfo(llvm::StringRef("codegenprepare"))->getTypeInfo(),
                     new LastIrPass(options.last_change));
  if (options.spares_registers) {
    config->disablePass(&llvm::EarlyMachineLICMID);
    config->disablePass(&llvm::MachineCSELegacyID);
    // Strength reduction keeps a 64-bit pointer for each address in a loop. Only an option stops it.
    llvm::cl::getRegisteredOptions().lookup("disable-lsr")->addOccurrence(0, "disable-lsr", "true");
  }
  if (!options.sinks) config->disablePass(&llvm::MachineSinkingLegacyID);
  passes.add(config);
  passes.add(machine_module);
  if (config->addISelPasses()) return false;
  config->addMachinePasses();
  config->setInitialized();
  return !machine.addAsmPrinter(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile,
                                machine_module->getMMI().getContext());
}

}  // namespace

void initialize_llvm() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  // For a launcher's own assembly, which GCC 13's <iostream> has too.
  llvm::InitializeNativeTargetAsmParser();
}

void capture_backend_errors(llvm::LLVMContext& context) {
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>());
}

void drop_all_but(llvm::Module& module, const std::vector<std::string>& symbols) {
  for (const char* list : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations"}) {
    if (llvm::GlobalVariable* variable = module.getNamedGlobal(list)) variable->eraseFromParent();
  }
  llvm::internalizeModule(
      module, [&](const llvm::GlobalValue& value) { return llvm::is_contained(symbols, value.getName()); });
  run_passes(module, nullptr, [](llvm::PassBuilder&) {
    llvm::ModulePassManager passes;
    passes.addPass(llvm::GlobalDCEPass());
    return passes;
  });
}

void keep_only(llvm::Module& module, Binary& binary, std::vector<std::string> variables) {
  for (const std::string& symbol : kernels_of(binary)) {
    llvm::Function* kernel = module.getFunction(symbol);
    if (kernel == nullptr || kernel->isDeclaration())
      throw CompileError((binary.kernels.empty() ? binary.signature.name : llvm::demangle(symbol)) +
                         " is declared, but has no body");
    kernel->setLinkage(llvm::GlobalValue::ExternalLinkage);
    kernel->setComdat(nullptr);
    variables.push_back(symbol);
  }
  for (const std::string& symbol : variables) {
    if (llvm::GlobalVariable* variable = module.getNamedGlobal(symbol))
      variable->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  drop_all_but(module, variables);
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

void optimize(llvm::Module& module, llvm::TargetMachine& machine, const std::vector<std::string>& options,
              const FunctionChange& before_unrolling) {
  std::vector<const char*> words{"warptune"};
  for (const std::string& option : options) words.push_back(option.c_str());
  llvm::cl::ResetAllOptionOccurrences();
  llvm::cl::ParseCommandLineOptions(static_cast<int>(words.size()), words.data());
  run_passes(module, &machine, [&](llvm::PassBuilder& builder) {
    builder.registerVectorizerStartEPCallback(
        [&](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
          if (before_unrolling) passes.addPass(ChangePass{.change = before_unrolling});
        });
    return builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  });
}

std::string print_ir(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

std::string emit(llvm::Module& module, llvm::TargetMachine& machine, const PtxOptions& options) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  const bool can_emit =
      machine.getTargetTriple().isNVPTX()
          ? add_ptx_passes(passes, machine, stream, options)
          : !machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  if (!can_emit) throw Error("LLVM cannot emit code for this target");
  passes.run(module);
  const std::string& errors =
      static_cast<const ErrorCollector*>(module.getContext().getDiagHandlerPtr())->text;
  if (!errors.empty()) throw CompileError(errors);
  return bytes.str().str();
}

}  // namespace warptune

#include "frontend.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "ast_reader.hpp"
#include "command_line.hpp"
#include "prelude.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

constexpr const char* defines_path = "/warptune/defines";

class Printer : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    lacks_a_file_ |= diagnostic.getID() == clang::diag::err_pp_file_not_found;
    TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }
  [[nodiscard]] bool lacks_a_file() const { return lacks_a_file_; }

 private:
  bool lacks_a_file_ = false;
};

/// One run of Clang's front end, with its diagnostics kept as text.
class ClangRun {
 public:
  explicit ClangRun(const std::vector<std::string>& arguments) {
    std::vector<const char*> command{
        "/usr/bin/clang++"};  // Need not exist: it tells where to find libstdc++.
    for (const std::string& argument : arguments) command.push_back(argument.c_str());
    clang::CreateInvocationOptions options;
    options.Diags =
        clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), style_, &printer_, false);
    std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(command, options);
    if (!invocation || options.Diags->hasErrorOccurred()) throw CompileError(text_);

    // The driver assumes a process that is about to exit, and that nothing reads the AST after codegen.
    invocation->getFrontendOpts().DisableFree = false;
    invocation->getCodeGenOpts().DisableFree = false;
    invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
    invocation->getCodeGenOpts().DisableLLVMPasses = true;
    instance_ = std::make_unique<clang::CompilerInstance>(std::move(invocation));
    instance_->createVirtualFileSystem();
    instance_->createDiagnostics(&printer_, false);
    instance_->setVerboseOutputStream(llvm::nulls());
  }

  void provide(const std::string& path, const std::string& text) {
    instance_->getPreprocessorOpts().addRemappedFile(
        path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
  }

  /// Hashes the bytes that were compiled, not the files, which may have changed since.
  [[nodiscard]] std::vector<Dependency> files_read() const {
    std::vector<Dependency> files;
    if (!instance_->hasSourceManager()) return files;
    const clang::SourceManager& sources = instance_->getSourceManager();
    for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
      const clang::SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(index);
      if (!entry.isFile()) continue;
      const clang::SrcMgr::ContentCache& content = entry.getFile().getContentCache();
      const auto bytes = content.getBufferDataIfLoaded();
      if (!content.OrigEntry || !bytes) continue;
      const std::string path = content.OrigEntry->getName().str();
      if (content.BufferOverridden || std::ranges::count(files, path, &Dependency::path) != 0) continue;
      files.push_back({.path = path, .digest = digest(*bytes)});
    }
    return files;
  }

  clang::CompilerInstance& instance() { return *instance_; }
  [[nodiscard]] const std::string& diagnostics() const { return text_; }
  [[nodiscard]] bool lacks_a_file() const { return printer_.lacks_a_file(); }

 private:
  std::string text_;
  llvm::raw_string_ostream stream_{text_};
  clang::DiagnosticOptions style_ = [] {
    clang::DiagnosticOptions style;
    style.ShowPresumedLoc = true;
    style.ShowOptionNames = true;
    style.Warnings = {"no-unknown-cuda-version"};
    return style;
  }();
  Printer printer_{stream_, style_};
  std::unique_ptr<clang::CompilerInstance> instance_;
};

/// Emits IR, and reads the kernel's facts while the AST still stands.
class TranslateAction : public clang::EmitLLVMOnlyAction {
 public:
  TranslateAction(llvm::LLVMContext& context, std::string name, Translation& result)
      : EmitLLVMOnlyAction(&context), name_(std::move(name)), result_(result) {}

  [[nodiscard]] const std::string& lookup_error() const { return lookup_error_; }

 protected:
  void ExecuteAction() override {
    EmitLLVMOnlyAction::ExecuteAction();
    // Clang is built without exceptions, so none may pass through it.
    try {
      result_.kernel = read_kernel(getCompilerInstance().getASTContext(), *getCodeGenerator(), name_);
    } catch (const CompileError& error) {
      lookup_error_ = error.what();
    }
  }

 private:
  std::string name_;
  Translation& result_;
  std::string lookup_error_;
};

}  // namespace

Translation translate(const CompileRequest& request, llvm::LLVMContext& context) {
  const std::shared_ptr<const Prelude> prelude = prelude_for(request);
  std::vector<std::string> arguments = cuda_arguments(request);
  for (const std::string& folder : request.include_dirs) arguments.push_back("-I" + folder);
  arguments.push_back(request.path);

  ClangRun run(arguments);
  clang::PreprocessorOptions& preprocessor = run.instance().getPreprocessorOpts();
  preprocessor.ImplicitPCHInclude = prelude->precompiled.path();
  // Its files were compared by content; Clang would compare their times.
  preprocessor.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
  preprocessor.Includes.insert(preprocessor.Includes.begin(), defines_path);
  run.provide(defines_path, request.defines);
  run.provide(request.path, request.source + instantiation_of(request.name));

  Translation result;
  TranslateAction action(context, request.name, result);
  const bool compiled = run.instance().ExecuteAction(action);
  result.diagnostics = run.diagnostics();
  if (compiled && result.kernel) result.module = action.takeModule();
  if (compiled && !result.kernel) result.diagnostics = request.path + ": " + action.lookup_error();
  result.lacks_a_file = run.lacks_a_file();
  result.dependencies = run.files_read();
  result.dependencies.insert(result.dependencies.end(), prelude->dependencies.begin(),
                             prelude->dependencies.end());
  return result;
}

std::unique_ptr<llvm::Module> translate_for_host(const std::string& path, const CompileRequest& request,
                                                 llvm::LLVMContext& context) {
  ClangRun run({"-xc++", "-std=c++20", "-O2", "-fPIC", "-nostdinc", "-fno-exceptions", "-fno-math-errno",
                "-ffp-contract=off", "-resource-dir=" + request.resources + "/clang", path});
  clang::EmitLLVMOnlyAction action(&context);
  if (!run.instance().ExecuteAction(action)) throw Error(run.diagnostics());
  return action.takeModule();
}

std::vector<Dependency> precompile_prelude(const CompileRequest& request, const std::string& output) {
  std::vector<std::string> arguments = cuda_arguments(request);
  arguments.push_back(prelude_path(request));
  ClangRun run(arguments);
  run.instance().getFrontendOpts().OutputFile = output;
  run.instance().getFrontendOpts().UseTemporary = false;
  run.instance().getLangOpts().PCHInstantiateTemplates = true;
  clang::GeneratePCHAction action;
  if (!run.instance().ExecuteAction(action)) {
    throw Error("CUDA's headers in " + request.cuda + " do not compile with these flags:\n" +
                run.diagnostics());
  }
  return run.files_read();
}

}  // namespace warptune

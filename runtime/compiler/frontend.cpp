#include "frontend.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>

#include <warptune/error.hpp>

#include "ast_reader.hpp"
#include "clang_run.hpp"
#include "command_line.hpp"
#include "dialect.hpp"
#include "dialect/own_num_warps.hpp"
#include "kernel_attributes.hpp"
#include "launcher_target.hpp"
#include "parse_hooks.hpp"
#include "precompiled.hpp"
#include "split_source.hpp"

namespace warptune {
namespace {

constexpr const char* defines_path = "/.warptune/defines";

/// Emits IR, and reads the kernel's facts while the AST still stands.
class TranslateAction : public clang::EmitLLVMOnlyAction {
 public:
  TranslateAction(llvm::LLVMContext& context, const CompileRequest& request, Translation& result)
      : EmitLLVMOnlyAction(&context), request_(request), result_(result) {}

  [[nodiscard]] const std::string& lookup_error() const { return lookup_error_; }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    watch_tokens(compiler.getPreprocessor());
    auto generator = EmitLLVMOnlyAction::CreateASTConsumer(compiler, file);
    return generator ? with_source_hooks(compiler, std::move(generator), request_) : nullptr;
  }

  void ExecuteAction() override {
    EmitLLVMOnlyAction::ExecuteAction();
    // Clang is built without exceptions, so none may pass through it.
    try {
      result_.kernel = read_kernel(getCompilerInstance().getSema(), *getCodeGenerator(), request_);
      set_kernel_attributes(*getCodeGenerator(), request_);
    } catch (const CompileError& error) {
      lookup_error_ = error.what();
    }
  }

 private:
  const CompileRequest& request_;
  Translation& result_;
  std::string lookup_error_;
};

/// Gives the run what the precompiled header does not cover.
void provide_rest(ClangRun& run, const CompileRequest& request, std::size_t covered) {
  const SplitSource split(request, covered);
  run.provide(defines_path, split.defines);
  run.instance().getPreprocessorOpts().Includes.emplace_back(defines_path);
  run.provide(request.path,
              split.rest + (request.is_launcher ? launcher_entry(request) : instantiation_of(request.name)));
}

}  // namespace

Translation translate(CompileRequest& request, llvm::LLVMContext& context) {
  const std::shared_ptr<const Precompiled> header = precompiled_for(request);
  ClangRun run(source_arguments(request, request.path), request);
  run.start_from(*header);
  provide_rest(run, request, header->covered);

  Translation result;
  TranslateAction action(context, request, result);
  const bool compiled = run.execute(action);
  if (!compiled && settle_num_warps(request, run.diagnostics())) return translate(request, context);
  result.diagnostics = header->log + run.diagnostics();
  if (compiled && result.kernel) result.module = action.takeModule();
  if (compiled && !result.kernel) result.diagnostics = request.path + ": " + action.lookup_error();
  result.covered = header->covered;
  result.lacks_a_file = run.lacks_a_file();
  result.dependencies = run.dependencies();
  for (const Precompiled* each = header.get(); each != nullptr; each = each->base.get())
    result.dependencies.insert(result.dependencies.end(), each->dependencies.begin(),
                               each->dependencies.end());
  return result;
}

std::unique_ptr<llvm::Module> translate_for_host(const std::string& path, const CompileRequest& request,
                                                 llvm::LLVMContext& context, std::vector<std::string> flags) {
  flags.insert(flags.end(), {"-xc++", "-std=c++20", "-O2", "-fPIC", "-fno-math-errno", "-ffp-contract=off",
                             "-resource-dir=" + request.resources + "/clang", path});
  std::ranges::move(system_header_arguments(request), std::back_inserter(flags));
  ClangRun run(flags, request);
  clang::EmitLLVMOnlyAction action(&context);
  if (!run.execute(action)) throw Error(run.diagnostics());
  return action.takeModule();
}

}  // namespace warptune

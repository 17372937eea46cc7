#include "parse_hooks.hpp"

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

#include "ast_reader.hpp"

namespace warptune {
namespace {

class Hooks : public clang::ASTConsumer {
 public:
  Hooks(clang::CompilerInstance& compiler, const CompileRequest* request)
      : compiler_(&compiler),
        is_header_(request == nullptr),
        wants_signature_only_(request != nullptr && request->signature_only) {
    llvm::StringRef kernel = request != nullptr ? request->name : llvm::StringRef();
    kernel = kernel.take_until([](char letter) { return letter == '<' || letter == '('; });
    kernel_ = kernel.substr(kernel.rfind(':') + 1).trim().str();
  }

  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const clang::FunctionDecl* function = declaration->getAsFunction();
    if (function == nullptr) return false;
    if (wants_signature_only_) return true;
    // Host code tells which kernels a launcher instantiates, and their bodies make its stubs.
    if (compiler_->getPreprocessor().isMacroDefined("WARPTUNE_LAUNCHER")) {
      return !compiler_->getLangOpts().CUDAIsDevice && function->hasAttr<clang::CUDADeviceAttr>() &&
             !function->hasAttr<clang::CUDAHostAttr>() &&
             !llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function);
    }
    if (function->hasAttr<clang::CUDAGlobalAttr>()) {
      return !kernel_.empty() && function->getNameAsString() != kernel_ &&
             !compiler_->getPreprocessor().isMacroDefined(kernel_);
    }
    // A device variable's type may have a host constructor, if that is seen to be empty.
    return !function->hasAttr<clang::CUDADeviceAttr>() &&
           !llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function);
  }

  void HandleTranslationUnit(clang::ASTContext& ast) override {
    if (!is_header_) return;
    clang::Sema& sema = compiler_->getSema();
    sema.UnusedFileScopedDecls.erase(sema.UnusedFileScopedDecls.begin(nullptr, true),
                                     sema.UnusedFileScopedDecls.end());
    sema.UnusedLocalTypedefNameCandidates.clear();
    sema.UndefinedButUsed.clear();
    // Clang lists every function here, yet does not store their deferred errors. The list now carries the
    // header's kernels and variables to the AST reader instead.
    sema.DeclsToCheckForDeferredDiags.clear();
    sema.DeclsToCheckForDeferredDiags.insert_range(kernels_and_variables(ast));
  }

 private:
  clang::CompilerInstance* compiler_;
  std::string kernel_;
  bool is_header_;
  bool wants_signature_only_;
};

std::unique_ptr<clang::ASTConsumer> with_hooks(clang::CompilerInstance& compiler,
                                               std::unique_ptr<clang::ASTConsumer> consumer,
                                               const CompileRequest* request) {
  compiler.getFrontendOpts().SkipFunctionBodies = true;
  std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
  consumers.push_back(std::make_unique<Hooks>(compiler, request));
  consumers.push_back(std::move(consumer));
  return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
}

}  // namespace

std::unique_ptr<clang::ASTConsumer> with_source_hooks(clang::CompilerInstance& compiler,
                                                      std::unique_ptr<clang::ASTConsumer> consumer,
                                                      const CompileRequest& request) {
  return with_hooks(compiler, std::move(consumer), &request);
}

std::unique_ptr<clang::ASTConsumer> with_header_hooks(clang::CompilerInstance& compiler,
                                                      std::unique_ptr<clang::ASTConsumer> writer) {
  return with_hooks(compiler, std::move(writer), nullptr);
}

}  // namespace warptune

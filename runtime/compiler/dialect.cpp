// Where nvcc takes more than Clang, and no header can make up the difference.

#include "dialect.hpp"

#include <clang/AST/Attr.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>

namespace warptune {
namespace {

/// Doubles each '%' that starts a name. nvcc has no operand modifiers but "%n0", which is left alone.
std::string escape_registers(llvm::StringRef text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    escaped += text[at];
    if (text[at] != '%' || at + 2 >= text.size()) continue;
    const char next = text[at + 1];
    if (next == '%') escaped += text[++at];
    if ((llvm::isAlpha(next) || next == '_') && (next != 'n' || !llvm::isDigit(text[at + 2]))) escaped += '%';
  }
  return escaped;
}

/// Rewrites tokens in place: a watcher sees the very token that the parser is about to get.
class AsmMender {
 public:
  explicit AsmMender(clang::Preprocessor& preprocessor) : preprocessor_(&preprocessor) {}

  void operator()(const clang::Token& token) {
    const bool follows_operand = std::exchange(after_parenthesis_, token.is(clang::tok::r_paren));
    if (token.is(clang::tok::kw_asm)) {
      in_asm_ = in_template_ = true;
      depth_ = 0;
    }
    if (!in_asm_) return;
    if (token.is(clang::tok::l_paren)) ++depth_;
    if (token.is(clang::tok::r_paren) && --depth_ <= 0) in_asm_ = false;
    if (token.isOneOf(clang::tok::colon, clang::tok::coloncolon)) in_template_ = false;
    if (token.isNot(clang::tok::string_literal) || depth_ != 1) return;
    if (in_template_) escape(const_cast<clang::Token&>(token));
    if (!in_template_ && follows_operand) put_comma_before(const_cast<clang::Token&>(token));
  }

 private:
  void escape(clang::Token& token) const {
    const std::string text = preprocessor_->getSpelling(token);
    const std::string escaped = escape_registers(text);
    if (escaped != text)
      preprocessor_->CreateString(escaped, token, token.getLocation(), token.getLocation());
  }

  void put_comma_before(clang::Token& token) const {
    const clang::Token constraint = token;
    preprocessor_->EnterToken(constraint, true);
    token.startToken();
    token.setKind(clang::tok::comma);
    token.setLocation(constraint.getLocation());
  }

  clang::Preprocessor* preprocessor_;
  bool in_asm_ = false;
  bool in_template_ = false;
  bool after_parenthesis_ = false;
  int depth_ = 0;
};

}  // namespace

void accept_nvcc_asm(clang::Preprocessor& preprocessor) {
  preprocessor.setTokenWatcher(AsmMender(preprocessor));
}

// Clang has no hook for what follows, so the linker routes some of its own calls through here (--wrap).

void process_attributes(clang::Sema& sema, clang::Scope* scope, clang::Decl* declaration,
                        const clang::Declarator& declarator) asm("__real_" WARPTUNE_PROCESS_ATTRIBUTES);
void process_attributes_as_nvcc(
    clang::Sema& sema, clang::Scope* scope, clang::Decl* declaration,
    const clang::Declarator& declarator) asm("__wrap_" WARPTUNE_PROCESS_ATTRIBUTES);
void check_initializer(clang::SemaCUDA& cuda,
                       clang::VarDecl* variable) asm("__real_" WARPTUNE_CHECK_INITIALIZER);
void check_initializer_as_nvcc(clang::SemaCUDA& cuda,
                               clang::VarDecl* variable) asm("__wrap_" WARPTUNE_CHECK_INITIALIZER);
void process_hints(clang::Sema& sema, clang::Stmt* statement, const clang::ParsedAttributes& given,
                   llvm::SmallVectorImpl<const clang::Attr*>& made) asm("__real_" WARPTUNE_PROCESS_HINTS);
void process_hints_as_nvcc(
    clang::Sema& sema, clang::Stmt* statement, const clang::ParsedAttributes& given,
    llvm::SmallVectorImpl<const clang::Attr*>& made) asm("__wrap_" WARPTUNE_PROCESS_HINTS);

void process_hints_as_nvcc(clang::Sema& sema, clang::Stmt* statement, const clang::ParsedAttributes& given,
                           llvm::SmallVectorImpl<const clang::Attr*>& made) {
  const bool is_loop =
      llvm::isa<clang::ForStmt, clang::CXXForRangeStmt, clang::WhileStmt, clang::DoStmt>(statement);
  for (const clang::ParsedAttr& attribute : given) {
    if (is_loop || attribute.getKind() != clang::ParsedAttr::AT_LoopHint) continue;
    attribute.setInvalid();
    sema.getDiagnostics().Report(statement->getBeginLoc(),
                                 sema.getDiagnostics().getCustomDiagID(
                                     clang::DiagnosticsEngine::Warning,
                                     "this is no loop, so the pragma before it is ignored, as with nvcc"));
  }
  process_hints(sema, statement, given, made);
}

void process_attributes_as_nvcc(clang::Sema& sema, clang::Scope* scope, clang::Decl* declaration,
                                const clang::Declarator& declarator) {
  // Only for relocatable code does Clang let an `extern __shared__` variable be other than an array.
  auto& language = const_cast<clang::LangOptions&>(sema.getLangOpts());
  const bool was_relocatable = language.GPURelocatableDeviceCode;
  language.GPURelocatableDeviceCode = true;
  process_attributes(sema, scope, declaration, declarator);
  language.GPURelocatableDeviceCode = was_relocatable;
}

/// nvcc warns of a shared variable's default constructor, and does not run it. Clang would refuse it.
void check_initializer_as_nvcc(clang::SemaCUDA& cuda, clang::VarDecl* variable) {
  const auto* construction =
      variable->hasAttr<clang::CUDASharedAttr>() && variable->hasInit()
          ? llvm::dyn_cast<clang::CXXConstructExpr>(variable->getInit()->IgnoreImplicit())
          : nullptr;
  if (construction == nullptr || construction->getParenOrBraceRange().isValid()) {
    check_initializer(cuda, variable);
    return;
  }
  const clang::CXXRecordDecl* type = construction->getConstructor()->getParent();
  if (variable->getDeclContext()->isDependentContext() ||
      cuda.SemaRef.getSourceManager().isInSystemHeader(type->getLocation()) ||
      (cuda.isEmptyConstructor(variable->getLocation(), construction->getConstructor()) &&
       cuda.isEmptyDestructor(variable->getLocation(), type->getDestructor())))
    return;
  clang::DiagnosticsEngine& diagnostics = cuda.getDiagnostics();
  diagnostics.Report(
      variable->getLocation(),
      diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Warning,
                                  "the __shared__ variable %0 is not constructed or destroyed, as with nvcc"))
      << variable;
}

}  // namespace warptune

// nvcc does not read the body of a template until it is instantiated, so a header may hold templates for
// newer GPUs. Clang reads each at once. Here its errors are put in place of the body, where they are also
// precompiled, and each instantiation reports them.

#include <clang/AST/Attr.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {
namespace {

using Level = clang::DiagnosticsEngine::Level;

/// Holds back all diagnostics while it lives.
class HeldDiagnostics : public clang::DiagnosticConsumer {
 public:
  explicit HeldDiagnostics(clang::Sema& sema)
      : sema_(&sema), owner_(sema.Diags.takeClient()), client_(sema.Diags.getClient()) {
    sema.Diags.setClient(this, false);
  }
  HeldDiagnostics(const HeldDiagnostics&) = delete;
  HeldDiagnostics& operator=(const HeldDiagnostics&) = delete;
  ~HeldDiagnostics() override {
    sema_->Diags.setClient(client_, owner_.release() != nullptr);
    for (const clang::StoredDiagnostic& each : held) sema_->Diags.Report(each);
  }

  void HandleDiagnostic(Level level, const clang::Diagnostic& diagnostic) override {
    held.emplace_back(level, diagnostic);
    if (level < Level::Error) return;
    // A syntax error may have misled the parser beyond the body, and an error in something that the body
    // instantiates would not be found a second time.
    const auto is_among = [&](unsigned first, unsigned end) {
      return first <= diagnostic.getID() && diagnostic.getID() < end;
    };
    const bool is_semantic = is_among(clang::diag::DIAG_START_SEMA, clang::diag::DIAG_START_ANALYSIS);
    const bool is_syntactic = is_among(clang::diag::DIAG_START_COMMON, clang::diag::DIAG_START_DRIVER) ||
                              is_among(clang::diag::DIAG_START_PARSE, clang::diag::DIAG_START_AST);
    can_wait_ &= level != Level::Fatal && !sema_->inTemplateInstantiation() &&
                 (is_semantic || (is_syntactic && has_errors_));
    has_errors_ = true;
  }

  [[nodiscard]] bool has_errors_that_can_wait() const { return has_errors_ && can_wait_; }

  /// Those still here at the end are reported.
  std::vector<clang::StoredDiagnostic> held;

 private:
  clang::Sema* sema_;
  std::unique_ptr<clang::DiagnosticConsumer> owner_;
  clang::DiagnosticConsumer* client_;
  bool has_errors_ = false;
  bool can_wait_ = true;
};

/// No source can write this kind of string as a statement.
constexpr clang::StringLiteralKind stored_kind = clang::StringLiteralKind::Binary;

/// A string of the level and the message, at the diagnostic's place and the ends of its ranges.
clang::Stmt* to_statement(const clang::ASTContext& ast, const clang::StoredDiagnostic& diagnostic) {
  const std::string text = static_cast<char>(diagnostic.getLevel()) + diagnostic.getMessage().str();
  std::vector<clang::SourceLocation> places{diagnostic.getLocation()};
  for (const clang::CharSourceRange& range : diagnostic.getRanges())
    places.insert(places.end(), {range.getBegin(), range.getEnd()});
  return clang::StringLiteral::Create(ast, text, stored_kind, false,
                                      ast.getStringLiteralArrayType(ast.CharTy, text.size()), places);
}

void report_stored(clang::DiagnosticsEngine& diagnostics, const clang::StringLiteral& stored) {
  const clang::DiagnosticBuilder report = diagnostics.Report(
      stored.getBeginLoc(), diagnostics.getCustomDiagID(static_cast<Level>(stored.getBytes().front()), "%0"));
  report << stored.getBytes().drop_front();
  for (unsigned end = 2; end < stored.getNumConcatenated(); end += 2)
    report << clang::SourceRange(stored.getStrTokenLoc(end - 1), stored.getStrTokenLoc(end));
}

}  // namespace

WARPTUNE_WRAP(WARPTUNE_PARSE_BODY, clang::Decl*, parse_body, clang::Parser& parser, clang::Decl* declaration,
              clang::Parser::ParseScope& scope) {
  clang::Sema& sema = parser.getActions();
  clang::FunctionDecl* function = declaration != nullptr ? declaration->getAsFunction() : nullptr;
  if (function == nullptr || !sema.getLangOpts().CUDA || function->getParentFunctionOrMethod() != nullptr)
    return parse_body(parser, declaration, scope);
  if (!function->isDependentContext()) {
    // A function for both sides may call the host's, if no kernel calls it. Clang allows that if it is
    // inline.
    if (sema.getLangOpts().CUDAIsDevice && function->hasAttr<clang::CUDAHostAttr>() && !function->isMain())
      function->setImplicitlyInline();
    return parse_body(parser, declaration, scope);
  }

  const bool had_errors = sema.Diags.hasErrorOccurred();
  HeldDiagnostics diagnostics(sema);
  clang::Decl* parsed = parse_body(parser, declaration, scope);
  // Uses of an invalid function are dropped without a word.
  if (!diagnostics.has_errors_that_can_wait() || function->isInvalidDecl() || function->getBody() == nullptr)
    return parsed;
  std::vector<clang::Stmt*> statements;
  for (const clang::StoredDiagnostic& each : std::exchange(diagnostics.held, {}))
    statements.push_back(to_statement(sema.Context, each));
  const clang::SourceRange braces = function->getBody()->getSourceRange();
  function->setBody(
      clang::CompoundStmt::Create(sema.Context, statements, {}, braces.getBegin(), braces.getEnd()));
  if (!had_errors) sema.Diags.Reset(true);
  return parsed;
}

WARPTUNE_WRAP(WARPTUNE_INSTANTIATE_BODY, clang::StmtResult, instantiate_body, clang::Sema& sema,
              clang::Stmt* body, const clang::MultiLevelTemplateArgumentList& arguments) {
  const auto* block = llvm::dyn_cast_or_null<clang::CompoundStmt>(body);
  const auto* first =
      block != nullptr ? llvm::dyn_cast_or_null<clang::StringLiteral>(block->body_front()) : nullptr;
  if (first == nullptr || first->getKind() != stored_kind) return instantiate_body(sema, body, arguments);
  for (const clang::Stmt* each : block->body())
    report_stored(sema.Diags, *llvm::cast<clang::StringLiteral>(each));
  return clang::StmtError();
}

}  // namespace warptune

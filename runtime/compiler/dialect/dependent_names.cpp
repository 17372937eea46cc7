// nvcc parses a template anew for each instantiation, so `s.at<1>(i)` needs no `template` before a dependent
// `at`. Clang parses it once, and must be told now whether the '<' compares.

#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {
namespace {

namespace tok = clang::tok;

/// Whether the token shows a value that cannot be a template argument.
bool is_runtime_value(clang::Sema& sema, clang::Scope* scope, const clang::Token& token) {
  if (token.isNot(tok::identifier)) return token.isOneOf(tok::period, tok::arrow);
  const clang::NamedDecl* found = sema.LookupSingleName(scope, token.getIdentifierInfo(), token.getLocation(),
                                                        clang::Sema::LookupOrdinaryName);
  const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(found);
  return llvm::isa_and_present<clang::FieldDecl, clang::ParmVarDecl>(found) ||
         (variable != nullptr && !variable->getType().isConstQualified());
}

/// Whether the parenthesis that lies so far `ahead` holds a comma of its own.
bool opens_several_arguments(clang::Preprocessor& preprocessor, unsigned ahead) {
  for (int depth = 1; depth > 0;) {
    const clang::Token token = preprocessor.LookAhead(++ahead);
    if (token.isOneOf(tok::semi, tok::l_brace, tok::less, tok::eof)) return false;
    if (token.is(tok::comma) && depth == 1) return true;
    depth += static_cast<int>(token.is(tok::l_paren)) - static_cast<int>(token.is(tok::r_paren));
  }
  return false;
}

/// Whether the next tokens are `<...>(` or `<...>::`, and are unlikely as comparisons. `a.x < b > (c)` is,
/// but not `a.x < b && c > (d)`. `f(a.x<B, C>(d))` is taken for a template by its spacing and its constants.
bool starts_template_arguments(clang::Sema& sema, clang::Scope* scope) {
  clang::Token previous = sema.PP.LookAhead(0);
  if (previous.isNot(tok::less)) return false;
  bool looks_like_a_list = !previous.hasLeadingSpace();
  bool is_a_list = false;
  bool is_a_condition = false;
  int angles = 1;
  int brackets = 0;
  unsigned ahead = 1;
  for (; angles > 0; ++ahead) {
    const clang::Token token = sema.PP.LookAhead(ahead);
    if (token.isOneOf(tok::semi, tok::l_brace, tok::r_brace, tok::eof)) return false;
    if (token.isOneOf(tok::l_paren, tok::l_square)) ++brackets;
    if (token.isOneOf(tok::r_paren, tok::r_square) && --brackets < 0) return false;
    if (brackets == 0) {
      is_a_condition |= token.isOneOf(tok::ampamp, tok::pipepipe, tok::amp, tok::pipe, tok::caret,
                                      tok::question, tok::colon);
      is_a_list |= token.isOneOf(tok::comma, tok::equalequal, tok::exclaimequal);
      looks_like_a_list =
          looks_like_a_list && (previous.is(tok::coloncolon) || !is_runtime_value(sema, scope, token));
      if (token.is(tok::less)) ++angles;
      if (token.isOneOf(tok::greater, tok::greatergreater)) angles -= token.is(tok::greater) ? 1 : 2;
    }
    previous = token;
  }
  const clang::Token next = sema.PP.LookAhead(ahead);
  if (angles != 0 || !next.isOneOf(tok::l_paren, tok::coloncolon)) return false;
  if (next.is(tok::l_paren) && looks_like_a_list && opens_several_arguments(sema.PP, ahead)) return true;
  return !is_a_condition && (!is_a_list || (looks_like_a_list && !next.hasLeadingSpace()));
}

/// There, a '>' may close the list around, as in `enable_if<T::size < 4>::type`.
bool is_in_angle_brackets(clang::Sema& sema, const clang::Scope& scope) {
  return scope.isTemplateParamScope() ||
         sema.currentEvaluationContext().ExprContext ==
             clang::Sema::ExpressionEvaluationContextRecord::EK_TemplateArgument;
}

}  // namespace

WARPTUNE_WRAP(WARPTUNE_IS_TEMPLATE_NAME, clang::TemplateNameKind, is_template_name, clang::Sema& sema,
              clang::Scope* scope, clang::CXXScopeSpec& qualifier, bool has_keyword,
              const clang::UnqualifiedId& name, clang::ParsedType object, bool enters_context,
              clang::Sema::TemplateTy& found, bool& is_dependent, bool is_tentative) {
  const clang::TemplateNameKind kind = is_template_name(sema, scope, qualifier, has_keyword, name, object,
                                                        enters_context, found, is_dependent, is_tentative);
  if (kind != clang::TNK_Non_template || !is_dependent || has_keyword || scope == nullptr || enters_context ||
      (!object && !qualifier.isSet()) || is_in_angle_brackets(sema, *scope) ||
      !starts_template_arguments(sema, scope))
    return kind;
  return sema.ActOnTemplateName(scope, qualifier, {}, name, object, enters_context, found);
}

// Nor does `sizeof(T::type)` need `typename`. Only there does Clang offer `type` for the answer.
WARPTUNE_WRAP(WARPTUNE_BUILD_QUALIFIED_NAME, clang::ExprResult, build_qualified_name, clang::Sema& sema,
              clang::CXXScopeSpec& qualifier, const clang::DeclarationNameInfo& name, bool is_address,
              clang::TypeSourceInfo** type) {
  auto* record = type != nullptr && !sema.isSFINAEContext()
                     ? llvm::dyn_cast_or_null<clang::CXXRecordDecl>(sema.computeDeclContext(qualifier))
                     : nullptr;
  if (record == nullptr || record->isDependentContext() ||
      !sema.isCompleteType(name.getLoc(), sema.Context.getCanonicalTagType(record)))
    return build_qualified_name(sema, qualifier, name, is_address, type);
  clang::LookupResult found(sema, name, clang::Sema::LookupOrdinaryName);
  found.suppressDiagnostics();
  sema.LookupQualifiedName(found, record);
  const auto* named = found.getAsSingle<clang::TypeDecl>();
  if (named == nullptr) return build_qualified_name(sema, qualifier, name, is_address, type);
  *type = sema.Context.getTrivialTypeSourceInfo(sema.Context.getTypeDeclType(named), name.getLoc());
  return clang::ExprEmpty();
}

}  // namespace warptune

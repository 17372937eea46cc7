// nvcc replaces a local constant by its value, so a lambda can pass one by reference without capturing it.

#include <clang/AST/ASTLambda.h>
#include <clang/Sema/ScopeInfo.h>
#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {
namespace {

/// Standard code can only read the value of a constant that is not captured, so it keeps its meaning.
clang::ExprResult read_if_uncaptured(clang::Sema& sema, clang::ExprResult name) {
  auto* reference = llvm::dyn_cast_or_null<clang::DeclRefExpr>(name.get());
  auto* variable = reference != nullptr ? llvm::dyn_cast<clang::VarDecl>(reference->getDecl()) : nullptr;
  if (variable == nullptr || !variable->isConstexpr() || !variable->hasLocalStorage() ||
      !clang::isLambdaCallOperator(sema.CurContext) || variable->getDeclContext() == sema.CurContext ||
      reference->isValueDependent() || !variable->getType()->isScalarType() || sema.isUnevaluatedContext())
    return name;
  const clang::sema::LambdaScopeInfo* lambda = sema.getCurLambda();
  if (lambda == nullptr || !lambda->AfterParameterList ||
      lambda->ImpCaptureStyle != clang::sema::CapturingScopeInfo::ImpCap_None || lambda->isCaptured(variable))
    return name;
  return sema.DefaultLvalueConversion(name.get());
}

}  // namespace

WARPTUNE_WRAP(WARPTUNE_PARSE_NAME, clang::ExprResult, parse_name, clang::Sema& sema, clang::Scope* scope,
              clang::CXXScopeSpec& qualifier, clang::SourceLocation keyword, clang::UnqualifiedId& name,
              bool is_called, bool is_address, clang::CorrectionCandidateCallback* corrections,
              bool is_in_asm, clang::Token* replacement) {
  return read_if_uncaptured(sema, parse_name(sema, scope, qualifier, keyword, name, is_called, is_address,
                                             corrections, is_in_asm, replacement));
}

WARPTUNE_WRAP(WARPTUNE_BUILD_NAME, clang::ExprResult, build_name, clang::Sema& sema,
              const clang::CXXScopeSpec& qualifier, const clang::DeclarationNameInfo& name,
              clang::NamedDecl* declaration, clang::NamedDecl* found,
              const clang::TemplateArgumentListInfo* arguments, bool accepts_invalid) {
  return read_if_uncaptured(
      sema, build_name(sema, qualifier, name, declaration, found, arguments, accepts_invalid));
}

}  // namespace warptune

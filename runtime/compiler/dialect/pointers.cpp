// nvcc only warns of a pointer that is cast to a narrower integer, and of arithmetic on `void*`.

#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {
namespace {

/// Clang has the same rule for casts among Microsoft's extensions.
clang::ExprResult allowing_narrow_integers(clang::Sema& sema, const clang::Expr* operand,
                                           llvm::function_ref<clang::ExprResult()> cast) {
  const clang::QualType type = operand != nullptr ? operand->getType() : clang::QualType();
  if (type.isNull() || !(type->isObjectPointerType() || type->isArrayType()) || sema.isSFINAEContext())
    return cast();
  auto& language = const_cast<clang::LangOptions&>(sema.getLangOpts());
  const bool had_extensions = language.MicrosoftExt;
  language.MicrosoftExt = true;
  const clang::ExprResult result = cast();
  language.MicrosoftExt = had_extensions;
  return result;
}

bool is_void_pointer_and_offset(clang::Sema& sema, const clang::Expr* left, const clang::Expr* right) {
  return left != nullptr && right != nullptr && !left->getType().isNull() && !right->getType().isNull() &&
         left->getType()->isVoidPointerType() && right->getType()->isIntegralOrUnscopedEnumerationType() &&
         !sema.isSFINAEContext();
}

}  // namespace

WARPTUNE_WRAP(WARPTUNE_BUILD_C_CAST, clang::ExprResult, build_c_cast, clang::Sema& sema,
              clang::SourceLocation open, clang::TypeSourceInfo* type, clang::SourceLocation close,
              clang::Expr* operand) {
  return allowing_narrow_integers(sema, operand,
                                  [&] { return build_c_cast(sema, open, type, close, operand); });
}

WARPTUNE_WRAP(WARPTUNE_PARSE_NAMED_CAST, clang::ExprResult, parse_named_cast, clang::Sema& sema,
              clang::SourceLocation start, clang::tok::TokenKind kind, clang::SourceLocation less,
              clang::Declarator& type, clang::SourceLocation greater, clang::SourceLocation open,
              clang::Expr* operand, clang::SourceLocation close) {
  return allowing_narrow_integers(sema, operand, [&] {
    return parse_named_cast(sema, start, kind, less, type, greater, open, operand, close);
  });
}

WARPTUNE_WRAP(WARPTUNE_BUILD_NAMED_CAST, clang::ExprResult, build_named_cast, clang::Sema& sema,
              clang::SourceLocation start, clang::tok::TokenKind kind, clang::TypeSourceInfo* type,
              clang::Expr* operand, clang::SourceRange angles, clang::SourceRange parentheses) {
  return allowing_narrow_integers(
      sema, operand, [&] { return build_named_cast(sema, start, kind, type, operand, angles, parentheses); });
}

WARPTUNE_WRAP(WARPTUNE_BUILD_OPERATOR, clang::ExprResult, build_operator, clang::Sema& sema,
              clang::Scope* scope, clang::SourceLocation where, clang::BinaryOperatorKind kind,
              clang::Expr* left, clang::Expr* right, bool is_fold) {
  const bool assigns = kind == clang::BO_AddAssign || kind == clang::BO_SubAssign;
  if ((!assigns && !clang::BinaryOperator::isAdditiveOp(kind)) ||
      !is_void_pointer_and_offset(sema, left, right) ||
      (assigns && left->isModifiableLvalue(sema.Context) != clang::Expr::MLV_Valid))
    return build_operator(sema, scope, where, kind, left, right, is_fold);
  const auto cast = [&](clang::ExprResult value, clang::QualType type) {
    if (assigns) type = sema.Context.getLValueReferenceType(type);
    return value.isInvalid() ? value
                             : build_c_cast(sema, where, sema.Context.getTrivialTypeSourceInfo(type, where),
                                            where, value.get());
  };
  const clang::ExprResult bytes = cast(left, sema.Context.getPointerType(sema.Context.CharTy));
  if (bytes.isInvalid()) return bytes;
  const clang::ExprResult moved = build_operator(sema, scope, where, kind, bytes.get(), right, is_fold);
  return assigns ? moved : cast(moved, left->getType().getUnqualifiedType());
}

WARPTUNE_WRAP(WARPTUNE_PARSE_OPERATOR, clang::ExprResult, parse_operator, clang::Sema& sema,
              clang::Scope* scope, clang::SourceLocation where, clang::tok::TokenKind kind, clang::Expr* left,
              clang::Expr* right) {
  if (!llvm::is_contained(
          {clang::tok::plus, clang::tok::minus, clang::tok::plusequal, clang::tok::minusequal}, kind) ||
      !is_void_pointer_and_offset(sema, left, right))
    return parse_operator(sema, scope, where, kind, left, right);
  const clang::BinaryOperatorKind operation = kind == clang::tok::plus        ? clang::BO_Add
                                              : kind == clang::tok::minus     ? clang::BO_Sub
                                              : kind == clang::tok::plusequal ? clang::BO_AddAssign
                                                                              : clang::BO_SubAssign;
  return build_operator_as_nvcc(sema, scope, where, operation, left, right, false);
}

}  // namespace warptune

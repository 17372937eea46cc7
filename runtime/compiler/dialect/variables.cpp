#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>

#include "dialect/execution_spaces.hpp"
#include "dialect/wrap.hpp"

namespace warptune {
namespace {

/// nvcc reads a `const float` in a constant expression, as the standard allows only for integers.
void make_constant_float_constexpr(clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  if (type.isConstQualified() && !type.isVolatileQualified() && type->isRealFloatingType() &&
      variable.hasGlobalStorage() && !variable.isInvalidDecl() && variable.hasInit() &&
      variable.hasConstantInitialization())
    variable.setConstexpr(true);
}

}  // namespace

WARPTUNE_WRAP(WARPTUNE_PROCESS_ATTRIBUTES, void, process_attributes, clang::Sema& sema, clang::Scope* scope,
              clang::Decl* declaration, const clang::Declarator& declarator) {
  // Only for relocatable code does Clang let an `extern __shared__` variable be other than an array.
  auto& language = const_cast<clang::LangOptions&>(sema.getLangOpts());
  const bool was_relocatable = language.GPURelocatableDeviceCode;
  language.GPURelocatableDeviceCode = true;
  process_attributes(sema, scope, declaration, declarator);
  language.GPURelocatableDeviceCode = was_relocatable;
  apply_default_space(sema, *declaration);
}

WARPTUNE_WRAP(WARPTUNE_CHECK_INITIALIZER, void, check_initializer, clang::SemaCUDA& cuda,
              clang::VarDecl* variable) {
  make_constant_float_constexpr(*variable);
  // nvcc warns of a shared variable's default constructor, and does not run it. Clang would refuse it.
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

// To Clang, __host__ and __device__ tell overloads apart, so every declaration must repeat them. To nvcc,
// they belong to the function, and its declarations add up.

#include "dialect/execution_spaces.hpp"

#include <clang/AST/Attr.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>

#include "dialect.hpp"
#include "dialect/wrap.hpp"

namespace warptune {
namespace {

using Side = clang::CUDAFunctionTarget;

bool names_a_space(const clang::Decl& declaration) {
  return declaration.hasAttr<clang::CUDAHostAttr>() || declaration.hasAttr<clang::CUDADeviceAttr>() ||
         declaration.hasAttr<clang::CUDAGlobalAttr>() || declaration.hasAttr<clang::CUDASharedAttr>() ||
         declaration.hasAttr<clang::CUDAConstantAttr>();
}

template <class Space>
void add_space(clang::Decl& declaration) {
  if (!declaration.hasAttr<Space>())
    declaration.addAttr(Space::Create(declaration.getASTContext(), declaration.getLocation()));
}

void add_spaces_of(Side target, clang::Decl& function) {
  if (target == Side::Global) add_space<clang::CUDAGlobalAttr>(function);
  if (target == Side::Host || target == Side::HostDevice) add_space<clang::CUDAHostAttr>(function);
  if (target == Side::Device || target == Side::HostDevice) add_space<clang::CUDADeviceAttr>(function);
}

/// Whether two declarations with one signature, and with different spaces, are overloads that were written
/// for Clang. Its own headers overload the C and C++ libraries that way.
bool are_overloads(clang::SemaCUDA& cuda, const clang::FunctionDecl& earlier,
                   const clang::FunctionDecl& later) {
  if (!llvm::isa<clang::CXXMethodDecl>(earlier) &&
      cuda.SemaRef.SourceMgr.isInSystemHeader(earlier.getLocation()))
    return true;
  if (cuda.IdentifyTarget(&earlier) == Side::HostDevice || cuda.IdentifyTarget(&later) == Side::HostDevice)
    return false;
  return (names_a_space(earlier) && names_a_space(later)) ||
         (earlier.isDefined() && later.getFriendObjectKind() == clang::Decl::FOK_None);
}

void merge_spaces(clang::SemaCUDA& cuda, clang::FunctionDecl& earlier, clang::FunctionDecl& later) {
  const Side before = cuda.IdentifyTarget(&earlier);
  const Side now = cuda.IdentifyTarget(&later);
  if (before == now || before == Side::Global || now == Side::Global ||
      earlier.getNumParams() != later.getNumParams() || are_overloads(cuda, earlier, later) ||
      !earlier.getDeclContext()->getRedeclContext()->Equals(later.getDeclContext()->getRedeclContext()) ||
      cuda.SemaRef.IsOverload(&later, &earlier, false, false))
    return;
  const bool adds_spaces = names_a_space(later);
  if (names_a_space(earlier) || earlier.getFriendObjectKind() == clang::Decl::FOK_None)
    add_spaces_of(before, later);
  if (!adds_spaces) return;
  for (clang::FunctionDecl* each : earlier.redecls()) add_spaces_of(cuda.IdentifyTarget(&later), *each);
}

/// The spaces of the function templates that were found, unless one of them has those that are `given`.
std::optional<Side> other_target_of_templates(clang::SemaCUDA& cuda, const clang::LookupResult& found,
                                              Side given) {
  std::optional<Side> other;
  for (const clang::NamedDecl* each : found) {
    const auto* pattern = llvm::dyn_cast<clang::FunctionTemplateDecl>(each->getUnderlyingDecl());
    if (pattern == nullptr) continue;
    other = cuda.IdentifyTarget(pattern->getTemplatedDecl(), true);
    if (other == given) return std::nullopt;
  }
  return other;
}

}  // namespace

void apply_default_space(clang::Sema& sema, clang::Decl& declaration) {
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  // Clang already gives constants to the device.
  const bool is_variable = variable != nullptr && variable->isFileVarDecl() && !variable->isConstexpr() &&
                           !variable->getType().isConstant(sema.Context);
  if ((!is_variable && !llvm::isa<clang::FunctionDecl>(declaration)) || names_a_space(declaration) ||
      sema.SourceMgr.isInSystemHeader(declaration.getLocation()) ||
      !sema.PP.isMacroDefined(default_device_macro))
    return;
  add_spaces_of(is_variable ? Side::Device : Side::HostDevice, declaration);
}

WARPTUNE_WRAP(WARPTUNE_ADD_SPACES, void, add_implicit_spaces, clang::SemaCUDA& cuda,
              clang::FunctionDecl* function, const clang::LookupResult& previous) {
  for (clang::NamedDecl* each : previous) {
    clang::FunctionDecl* earlier = each->getAsFunction();
    // What is constexpr gets both spaces below.
    if (earlier != nullptr && (names_a_space(*function) || cuda.IdentifyTarget(earlier, true) != Side::Host))
      merge_spaces(cuda, *earlier, *function);
  }
  add_implicit_spaces(cuda, function, previous);
}

WARPTUNE_WRAP(WARPTUNE_CHECK_SPECIALIZATION, bool, check_specialization, clang::Sema& sema,
              clang::FunctionDecl* function, clang::TemplateArgumentListInfo* arguments,
              clang::LookupResult& previous, bool is_qualified_friend) {
  const Side own = sema.getLangOpts().CUDA ? sema.CUDA().IdentifyTarget(function, true) : Side::Host;
  const std::optional<Side> wanted =
      sema.getLangOpts().CUDA ? other_target_of_templates(sema.CUDA(), previous, own) : std::nullopt;
  if (!wanted || own == Side::Global)
    return check_specialization(sema, function, arguments, previous, is_qualified_friend);
  const bool adds_spaces = names_a_space(*function);
  function->dropAttrs<clang::CUDAHostAttr, clang::CUDADeviceAttr>();
  add_spaces_of(*wanted, *function);
  if (check_specialization(sema, function, arguments, previous, is_qualified_friend)) return true;
  if (adds_spaces) {
    add_spaces_of(own, *function);
    add_spaces_of(sema.CUDA().IdentifyTarget(function), *previous.getFoundDecl());
  }
  return false;
}

WARPTUNE_WRAP(WARPTUNE_INSTANTIATE_EXPLICITLY, clang::DeclResult, instantiate_explicitly, clang::Sema& sema,
              clang::Scope* scope, clang::SourceLocation extern_keyword,
              clang::SourceLocation template_keyword, clang::Declarator& declarator) {
  if (sema.getLangOpts().CUDA && declarator.isFunctionDeclarator() &&
      !declarator.getCXXScopeSpec().isInvalid()) {
    clang::LookupResult found(sema, sema.GetNameForDeclarator(declarator), clang::Sema::LookupOrdinaryName);
    found.suppressDiagnostics();
    sema.LookupParsedName(found, scope, &declarator.getCXXScopeSpec(), {});
    clang::ParsedAttributes& given = declarator.getMutableDeclSpec().getAttributes();
    const auto add = [&](llvm::StringRef space) {
      given.addNew(&sema.Context.Idents.get(space), template_keyword, {}, nullptr, 0,
                   clang::ParsedAttr::Form::GNU());
    };
    const std::optional<Side> wanted =
        other_target_of_templates(sema.CUDA(), found, sema.CUDA().IdentifyTarget(given));
    if (wanted == Side::Global) add("global");
    if (wanted == Side::HostDevice) add("host");
    if (wanted == Side::HostDevice || wanted == Side::Device) add("device");
  }
  return instantiate_explicitly(sema, scope, extern_keyword, template_keyword, declarator);
}

// nvcc lets device code name a host function that it never comes to call: in `decltype`, in a discarded
// branch, or in an unused function. Clang still reports a call that is reached.
WARPTUNE_WRAP(WARPTUNE_RANK_CALL, clang::SemaCUDA::CUDAFunctionPreference, rank_call, clang::SemaCUDA& cuda,
              const clang::FunctionDecl* caller, const clang::FunctionDecl* callee) {
  const clang::SemaCUDA::CUDAFunctionPreference rank = rank_call(cuda, caller, callee);
  if (rank != clang::SemaCUDA::CFP_Never || caller == nullptr || callee->getIdentifier() == nullptr ||
      cuda.IdentifyTarget(callee) != Side::Host)
    return rank;
  const bool has_device_overload =
      llvm::any_of(callee->getDeclContext()->getRedeclContext()->lookup(callee->getDeclName()),
                   [](const clang::NamedDecl* each) {
                     const clang::FunctionDecl* overload = each->getUnderlyingDecl()->getAsFunction();
                     return overload != nullptr && overload->hasAttr<clang::CUDADeviceAttr>();
                   });
  return has_device_overload ? rank : clang::SemaCUDA::CFP_WrongSide;
}

// nvcc ignores the space of a function that is defaulted where it is first declared.
WARPTUNE_WRAP(WARPTUNE_SET_DEFAULTED, void, set_defaulted, clang::Sema& sema, clang::Decl* function,
              clang::SourceLocation where) {
  if (function != nullptr && function->isFirstDecl() && names_a_space(*function))
    add_spaces_of(Side::HostDevice, *function);
  set_defaulted(sema, function, where);
}

}  // namespace warptune

#include "dialect.hpp"

#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>

#include "dialect/inline_ptx.hpp"
#include "dialect/own_num_warps.hpp"

namespace warptune {

void watch_tokens(clang::Preprocessor& preprocessor) {
  // A watcher sees the very token that the parser is about to get, and so can rewrite it.
  preprocessor.setTokenWatcher(
      [mend_asm = AsmMender(preprocessor),
       find_own = OwnNumWarpsFinder(preprocessor)](const clang::Token& token) mutable {
        mend_asm(const_cast<clang::Token&>(token));
        find_own(const_cast<clang::Token&>(token));
      });
}

void relax_errors(clang::DiagnosticsEngine& diagnostics) {
  namespace diag = clang::diag;
  for (const diag::kind error : std::initializer_list<diag::kind>{
           diag::err_member_extra_qualification, diag::err_pragma_loop_compatibility,
           diag::err_switch_into_protected_scope, diag::err_template_param_shadow}) {
    // Clang does not lower an error to a warning in one step.
    diagnostics.setSeverity(error, diag::Severity::Ignored, {});
    diagnostics.setSeverity(error, diag::Severity::Warning, {});
  }
  diagnostics.setSeverity(diag::err_missing_dependent_template_keyword, diag::Severity::Ignored, {});
}

}  // namespace warptune

#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {

WARPTUNE_WRAP(WARPTUNE_PROCESS_HINTS, void, process_hints, clang::Sema& sema, clang::Stmt* statement,
              const clang::ParsedAttributes& given, llvm::SmallVectorImpl<const clang::Attr*>& made) {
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

}  // namespace warptune

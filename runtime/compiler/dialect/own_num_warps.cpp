#include "dialect/own_num_warps.hpp"

#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

namespace warptune {
namespace {

constexpr const char* num_warps = "NUM_WARPS";

/// Lets a source define a macro of that name without a warning.
class AllowRedefinition : public clang::PPCallbacks {
 public:
  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    if (name.getIdentifierInfo()->getName() == num_warps)
      const_cast<clang::MacroInfo*>(directive->getMacroInfo())->setIsAllowRedefinitionsWithoutWarning(true);
  }
};

/// No constant is seen by #if, so there the name can only mean the macro.
std::string rename_in_conditions(llvm::StringRef source) {
  if (llvm::Regex("#[ \t]*define[ \t]+NUM_WARPS[^A-Za-z0-9_]").match(source)) return source.str();
  const llvm::Regex condition("^([ \t]*#[ \t]*(el)?if(.*[^A-Za-z0-9_])?)NUM_WARPS([^A-Za-z0-9_]|$)",
                              llvm::Regex::Newline);
  std::string renamed = source.str();
  while (condition.match(renamed))
    renamed = condition.sub(std::string("\\1") + displaced_num_warps + "\\4", renamed);
  return renamed;
}

}  // namespace

bool settle_num_warps(CompileRequest& request, const std::string& diagnostics) {
  const auto find = [&](const char* name) { return std::ranges::find(request.defines, name, &Define::head); };
  const bool is_defined = find(num_warps) != request.defines.end();
  const bool is_displaced = find(displaced_num_warps) != request.defines.end();
  if (is_defined && !is_displaced && llvm::StringRef(diagnostics).contains("has its own NUM_WARPS")) {
    find(num_warps)->head = displaced_num_warps;
    request.source = rename_in_conditions(request.source);
    return true;
  }
  if (!is_defined && is_displaced &&
      llvm::StringRef(diagnostics).contains("undeclared identifier 'NUM_WARPS'")) {
    // A define of the name as itself stands for the constant, so that headers that name it come after it.
    request.defines.push_back({.head = num_warps, .text = num_warps});
    return true;
  }
  return false;
}

OwnNumWarpsFinder::OwnNumWarpsFinder(clang::Preprocessor& preprocessor) : preprocessor_(&preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<AllowRedefinition>());
}

bool OwnNumWarpsFinder::is_ours(const clang::Token& token) const {
  if (token.isNot(clang::tok::numeric_constant) || !token.getLocation().isMacroID()) return false;
  const clang::MacroInfo* macro = preprocessor_->getMacroInfo(preprocessor_->getIdentifierInfo(num_warps));
  const clang::SourceManager& sources = preprocessor_->getSourceManager();
  const clang::SourceLocation spelled = sources.getSpellingLoc(token.getLocation());
  return macro != nullptr && macro->getNumTokens() == 1 && macro->tokens().front().getLocation() == spelled &&
         sources.getFilename(spelled).starts_with("/.warptune/");
}

void OwnNumWarpsFinder::operator()(clang::Token& token) {
  using namespace clang;
  const bool is_assigned = std::exchange(follows_ours_, is_ours(token)) && token.is(tok::equal);
  if (!has_found_ && (is_assigned || (follows_ours_ && expects_a_name_))) {
    has_found_ = true;
    clang::DiagnosticsEngine& diagnostics = preprocessor_->getDiagnostics();
    diagnostics.Report(token.getLocation(), diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Fatal,
                                                                        "the source has its own NUM_WARPS"));
  }
  if (has_found_) {
    const clang::SourceLocation where = token.getLocation();
    token.startToken();
    token.setKind(tok::eof);
    token.setLocation(where);
    return;
  }
  in_enum_ = token.is(tok::kw_enum) || (in_enum_ && !token.isOneOf(tok::r_brace, tok::semi));
  expects_a_name_ = token.isOneOf(tok::identifier, tok::coloncolon, tok::period, tok::arrow, tok::kw_auto,
                                  tok::kw_const, tok::kw_constexpr, tok::kw_char, tok::kw_short, tok::kw_int,
                                  tok::kw_long, tok::kw_unsigned) ||
                    (in_enum_ && token.isOneOf(tok::l_brace, tok::comma));
}

}  // namespace warptune

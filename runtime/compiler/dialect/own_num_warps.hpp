// NUM_WARPS is a macro, and also an everyday name. A source that has its own is compiled again without ours.
#pragma once

#include <string>

#include "compile/protocol.hpp"

namespace clang {
class Preprocessor;
class Token;
}  // namespace clang

namespace warptune {

/// The define that keeps the value of NUM_WARPS, once a source has taken that name.
constexpr const char* displaced_num_warps = "__warptune_num_warps";

/// If the diagnostics are of a clash over NUM_WARPS, changes the request to avoid it, and returns true. First
/// the macro gives way. If the name is then undeclared somewhere, it comes back as a global constant.
bool settle_num_warps(CompileRequest& request, const std::string& diagnostics);

/// Ends the parse with an error where our macro has replaced a name that is being declared, or a member's.
/// It goes by tokens, since NVRTC also reads the bodies that Clang skips.
class OwnNumWarpsFinder {
 public:
  explicit OwnNumWarpsFinder(clang::Preprocessor& preprocessor);

  void operator()(clang::Token& token);

 private:
  [[nodiscard]] bool is_ours(const clang::Token& token) const;

  clang::Preprocessor* preprocessor_;
  bool expects_a_name_ = false;
  bool follows_ours_ = false;
  bool in_enum_ = false;
  bool has_found_ = false;
};

}  // namespace warptune

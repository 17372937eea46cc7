#pragma once

#include <optional>
#include <thread>

#include "call/recipe.hpp"
#include "options/valid_space.hpp"
#include "variants/compile_queue.hpp"

namespace warptune {

/// A first tuning waits for its default configuration, and then for its reference, before it compiles any
/// other. This starts the reference, the kernels that check and time, and candidates that are sure to be
/// tried, on the cores that would be idle.
class HeadStart {
 public:
  /// `resumes` says that an earlier result spares some of the candidates.
  HeadStart(const Recipe::Context& context, Variants& variants, const ValidSpace& space, bool resumes);

 private:
  std::jthread builtins_;
  std::jthread reference_;
  std::optional<CompileQueue> candidates_;
};

}  // namespace warptune

// Cells are the intervals of an axis within which one winner is taken to serve.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "range/survey.hpp"

namespace warptune {

/// The configurations that may win among shapes of a kind. Empty before any has been measured.
using Contenders = std::function<std::vector<Config>(const Kind&)>;

/// The shapes of a cell that are of one kind, and the one that stands for them.
struct Site {
  Kind kind;
  Box cell;
  /// It is as ragged as its kind allows, since that is where kernels go wrong.
  Spot spot;
};

/// Cells end at a few points of each octave, and wherever a contender's blocks or rounds jump, a constraint
/// begins or ends, or another kind takes over.
std::vector<Site> lay_out_sites(Survey& survey, const Contenders& contenders);

/// The largest value up to `last` that is an odd multiple of `step`, a power of two. It may be negative.
inline std::int64_t odd_multiple_up_to(std::int64_t last, std::int64_t step) {
  return (((last / step) - 1) | 1) * step;
}

}  // namespace warptune

#pragma once

#include <optional>
#include <span>
#include <vector>

namespace warptune {

/// Infinite for a failure, which so ranks last.
double time_or_infinity(std::optional<double> time_us);

/// Replaces each time by the normal quantile of its rank, so that neither a few very slow configurations nor
/// failures, whose time is infinite, drown the differences among the good ones. Lower is better.
std::vector<double> normal_scores(std::span<const double> times);

/// The expected amount by which a normal variable falls below a bound that lies `margin` above its mean.
float expected_improvement(float margin, float deviation);

}  // namespace warptune

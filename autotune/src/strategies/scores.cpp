#include "strategies/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace warptune {
namespace {

/// Tukey's lambda approximation, which is closer than ranks need.
double normal_quantile(double share) { return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14)); }

}  // namespace

double time_or_infinity(std::optional<double> time_us) {
  return time_us && !std::isnan(*time_us) ? *time_us : std::numeric_limits<double>::infinity();
}

std::vector<double> normal_scores(std::span<const double> times) {
  std::vector<double> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  std::vector<double> scores;
  scores.reserve(times.size());
  for (const double time : times) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), time);
    const double rank = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
    const double share = rank / static_cast<double>(times.size());
    scores.push_back(normal_quantile(share));
  }
  return scores;
}

float expected_improvement(float margin, float deviation) {
  constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
  const float distance = margin / deviation * root_half;
  return margin * std::erfc(-distance) / 2 +
         deviation * std::exp(-distance * distance) * std::numbers::inv_sqrtpi_v<float> * root_half;
}

}  // namespace warptune

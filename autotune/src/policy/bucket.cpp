#include "policy/bucket.hpp"

#include <algorithm>
#include <span>

namespace warptune {
namespace {

/// One candidate is weighed for each this much of the winner's time, so that the host's work stays small
/// beside the kernel's. Shorter launches are mostly overhead, and do not grow with their rounds.
constexpr double microseconds_for_each_rival = 10;
/// Shapes further apart than this factor are bound by other things.
constexpr double widest_reach = 4;
/// A smaller gain is within the noise of the times.
constexpr double least_gain = 0.02;

}  // namespace

const Measurement* best_for_shape(const TableEntry& outcome, FunctionRef<double(const Config&)> rounds_now) {
  // Rounds predict only time.
  if (outcome.method.contains("objective")) return nullptr;
  const auto count = static_cast<std::size_t>(std::min(outcome.time_us / microseconds_for_each_rival,
                                                       static_cast<double>(outcome.candidates.size())));
  if (count < 2) return nullptr;
  const auto growth_of = [&](const Measurement& each) {
    return each.rounds > 0 && !each.unchecked ? rounds_now(each.config) / each.rounds : 0;
  };
  const double growth = growth_of(outcome.candidates.front());
  if (growth > widest_reach || growth * widest_reach < 1) return nullptr;

  const Measurement* best = nullptr;
  double shortest = outcome.time_us * growth * (1 - least_gain);
  for (const Measurement& rival : std::span(outcome.candidates).subspan(1, count - 1)) {
    if (rival.time_us > widest_reach * outcome.time_us) break;
    const double own = growth_of(rival);
    if (own == 0 || own >= growth || rival.time_us * own >= shortest) continue;
    best = &rival;
    shortest = rival.time_us * own;
  }
  return best;
}

}  // namespace warptune

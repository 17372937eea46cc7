#pragma once

#include <optional>
#include <span>
#include <vector>
#include <warptune/function_ref.hpp>
#include <warptune/strategy.hpp>

namespace warptune {

struct Observation {
  Point point;
  /// None if the point failed.
  std::optional<double> time_us;
};

/// Measures a batch in order. Returning fewer times than points ends the search, as when time is up.
using BatchMeasure = FunctionRef<std::vector<std::optional<double>>(std::span<const Point>)>;

/// The one loop of real tuning and of simulation: propose, measure, report, until the budget is spent.
/// `known` is reported first, and counts against the budget.
void run_search(const SearchProblem& problem, const StrategyFactory& make_strategy,
                std::span<const Observation> known, BatchMeasure measure);

}  // namespace warptune

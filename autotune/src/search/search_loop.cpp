#include "search/search_loop.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// A strategy that learns from results returns far fewer.
constexpr std::size_t most_proposals = 1024;

std::string describe(const SearchProblem& problem, const Point& point) {
  std::vector<std::string> items;
  items.reserve(point.size());
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Space::Axis& axis = problem.dimensions[index];
    items.push_back(axis.name + "=" + axis.values[point[index]].to_string());
  }
  return fmt::format("({})", fmt::join(items, ", "));
}

void check_proposal(const SearchProblem& problem, const Point& point, bool repeated) {
  if (point.size() != problem.dimensions.size()) {
    throw OptionError(
        fmt::format("the search strategy proposed a point of {} indices, but the space has {} dimensions",
                    point.size(), problem.dimensions.size()));
  }
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Space::Axis& axis = problem.dimensions[index];
    if (point[index] < axis.values.size()) continue;
    throw OptionError(fmt::format("the search strategy proposed index {} for '{}', which has {} values",
                                  point[index], axis.name, axis.values.size()));
  }
  if (repeated) {
    throw OptionError(fmt::format("the search strategy proposed {}, which was proposed or reported before",
                                  describe(problem, point)));
  }
  if (!problem.is_valid(point)) {
    throw OptionError(
        fmt::format("the search strategy proposed {}, which breaks a constraint; check points with is_valid",
                    describe(problem, point)));
  }
}

}  // namespace

void run_search(const SearchProblem& problem, const StrategyFactory& make_strategy,
                std::span<const Observation> known, BatchMeasure measure) {
  const std::unique_ptr<Strategy> searcher = make_strategy ? make_strategy(problem) : nullptr;
  if (!searcher) throw OptionError("the search strategy's factory is empty, or returned no strategy");

  std::set<Point> seen;
  for (const Observation& each : known) {
    if (seen.insert(each.point).second) searcher->report(each.point, each.time_us);
  }
  while (seen.size() < problem.budget) {
    const std::size_t count = std::min(problem.budget - seen.size(), most_proposals);
    const std::vector<Point> batch = searcher->propose(count);
    if (batch.empty()) return;
    if (batch.size() > count) {
      throw OptionError(fmt::format("the search strategy proposed {} points when asked for at most {}",
                                    batch.size(), count));
    }
    for (const Point& point : batch) check_proposal(problem, point, !seen.insert(point).second);

    const std::vector<std::optional<double>> times = measure(batch);
    for (std::size_t index = 0; index < std::min(times.size(), batch.size()); ++index) {
      searcher->report(batch[index], times[index]);
    }
    if (times.size() < batch.size()) return;
  }
}

}  // namespace warptune

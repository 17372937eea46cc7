#include "search/parts.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <set>

namespace warptune {
namespace {

/// A larger space is divided without being listed.
constexpr std::size_t most_divided = 65'536;
/// Devices of one kind differ by some percent, so each part sends those near its own best.
constexpr double part_margin = 1.2;
constexpr std::size_t finalists_of_a_part = 4;

}  // namespace

bool keep_part(SearchProblem& problem, std::size_t part, std::size_t parts) {
  const std::vector<Point> all = problem.list(most_divided + 1);
  auto own = std::make_shared<std::set<Point>>();
  for (std::size_t index = part; index < all.size(); index += parts) own->insert(all[index]);
  const bool is_listed = all.size() <= most_divided;
  const auto is_own = [=](const Point& point) {
    return is_listed ? own->contains(point)
                     : std::accumulate(point.begin(), point.end(), std::size_t{0}) % parts == part;
  };
  problem.is_valid = [is_own, is_valid = problem.is_valid](const Point& point) {
    return is_own(point) && is_valid(point);
  };
  problem.list = [is_own, list = problem.list](std::size_t limit) {
    for (std::size_t asked = limit;; asked *= 2) {
      std::vector<Point> points = list(asked);
      const bool is_all = points.size() < asked;
      std::erase_if(points, std::not_fn(is_own));
      if (!is_all && points.size() < limit) continue;
      points.resize(std::min(points.size(), limit));
      return points;
    }
  };
  std::erase_if(problem.starts, std::not_fn(is_own));
  if (problem.budget != SIZE_MAX)
    problem.budget = (problem.budget / parts) + (part < problem.budget % parts ? 1 : 0);
  return !problem.list(1).empty();
}

Finalists::Finalists(std::span<const Outcome> findings, const Config& default_config,
                     const Objective& objective) {
  for (const Outcome& part : findings) {
    const std::size_t winner = weighted.size();
    for (const Measurement& each : part.candidates) {
      const bool is_close = weighted.size() - winner < finalists_of_a_part &&
                            objective.cost(each) <= part_margin * objective.cost(part);
      if (weighted.size() == winner || is_close || each.config == default_config) {
        weighted.emplace_back(each.config, 1);
      } else {
        others.push_back(each);
        ++weighted[winner].second;
      }
    }
    rejected.insert(rejected.end(), part.rejected.begin(), part.rejected.end());
    are_disputed |= part.checked == Check::none && !part.inconclusive &&
                    std::ranges::count(part.rejected, Reason::wrong, &Rejection::reason) != 0;
  }
}

}  // namespace warptune

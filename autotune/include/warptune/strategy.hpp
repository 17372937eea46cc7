#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/space.hpp>

namespace warptune {

/// A configuration, as an index into the values of each dimension of its space.
using Point = std::vector<std::uint32_t>;

/// What a strategy is told. It learns a time only by proposing the point.
struct SearchProblem {
  /// A space's axes. Its list of configurations, if it has one, is a first dimension whose values are text.
  std::vector<Space::Axis> dimensions;
  /// Whether a point meets the constraints.
  std::function<bool(const Point&)> is_valid;
  /// The first `limit` valid points, in order. There is at least one. A space may be far too large to list
  /// whole.
  std::function<std::vector<Point>(std::size_t limit)> list;
  /// Valid points that are likely to be good, the likeliest first: the winners of nearby shapes and other
  /// devices.
  std::vector<Point> starts;
  /// The most points that will be measured.
  std::size_t budget = SIZE_MAX;
  std::uint64_t seed = 0;
  /// What was measured on other shapes or devices: one map for each, the nearest first. No time means that
  /// the point failed there. The points are in this problem's dimensions, but may break its constraints.
  std::vector<std::map<Point, std::optional<double>>> sources{};
};

/// Decides which configurations are measured. One object serves one search.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Up to `count` valid points that were neither proposed nor reported before. None ends the search.
  virtual std::vector<Point> propose(std::size_t count) = 0;
  /// No time means that the point failed. Points that were measured earlier are reported without being
  /// proposed.
  virtual void report(const Point& point, std::optional<double> time_us) = 0;
};

/// The problem outlives the strategy.
using StrategyFactory = std::function<std::unique_ptr<Strategy>(const SearchProblem&)>;

/// "exhaustive", "random", "model", or "auto", which is exhaustive if the budget covers the space and else
/// the model.
WARPTUNE_API StrategyFactory strategy(const std::string& name);

}  // namespace warptune

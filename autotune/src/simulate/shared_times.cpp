#include "simulate/shared_times.hpp"

#include <algorithm>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// Where one of the target's parameters is in the source.
struct AxisMatch {
  std::size_t target_dimension;
  std::size_t source_dimension;
  /// For each of the source's values, its index in the target. One that the target lacks is out of range.
  std::vector<std::uint32_t> indices;
};

std::vector<std::uint32_t> indices_in(const Space::Axis& target, const Space::Axis& source) {
  std::vector<std::uint32_t> indices;
  indices.reserve(source.values.size());
  for (const Value& value : source.values)
    indices.push_back(
        static_cast<std::uint32_t>(std::ranges::find(target.values, value) - target.values.begin()));
  return indices;
}

}  // namespace

std::map<Point, std::optional<double>> shared_times(const RecordedSpace& target, const RecordedSpace& source,
                                                    const std::string& source_name) {
  const std::string complaint =
      source_name + " has no configuration in common with the space that is searched";
  std::vector<AxisMatch> matches;
  for (std::size_t dimension = 0; dimension < target.dimensions.size(); ++dimension) {
    const Space::Axis& axis = target.dimensions[dimension];
    const auto found = std::ranges::find(source.dimensions, axis.name, &Space::Axis::name);
    if (found == source.dimensions.end()) {
      if (axis.values.size() == 1) continue;
      throw OptionError(complaint + ": it lacks the parameter '" + axis.name + "'");
    }
    matches.push_back({.target_dimension = dimension,
                       .source_dimension = static_cast<std::size_t>(found - source.dimensions.begin()),
                       .indices = indices_in(axis, *found)});
    if (std::ranges::all_of(matches.back().indices,
                            [&](std::size_t index) { return index == axis.values.size(); }))
      throw OptionError(complaint + ": they share no value of '" + axis.name + "'");
  }
  if (matches.empty()) throw OptionError(complaint + ": they share no parameter");

  std::map<Point, std::optional<double>> times;
  Point point(target.dimensions.size());
  for (const auto& [source_point, time_us] : source.times_us) {
    for (const AxisMatch& match : matches)
      point[match.target_dimension] = match.indices[source_point[match.source_dimension]];
    if (!target.times_us.contains(point)) continue;
    // A parameter that only the source has gives a point several times.
    std::optional<double>& fastest = times[point];
    if (!fastest || (time_us && *time_us < *fastest)) fastest = time_us;
  }
  if (times.empty()) throw OptionError(complaint);
  return times;
}

}  // namespace warptune

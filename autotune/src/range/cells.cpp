#include "range/cells.hpp"

#include <algorithm>
#include <set>

#include "range/edges.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_cells_of_one_axis = 384;
constexpr std::size_t most_cells_of_each_of_two = 40;
constexpr std::int64_t most_cells_in_an_octave = 8;
constexpr std::int64_t widest_step = 1024;

/// Multiples of `step` are served otherwise than the more ragged values around them.
struct Alignment {
  std::int64_t step;
  /// Only a constraint sets them apart, and not their keys, so their stretches have to say so.
  bool is_condition;
};

/// The values of a cell that have one alignment.
struct Lane {
  std::int64_t first;
  std::int64_t last;
  std::int64_t value;
  Alignment alignment;
};

/// Divides one axis, with the other held at a round value.
class AxisDivider {
 public:
  AxisDivider(Survey& survey, std::size_t axis)
      : survey_(survey), axis_(axis), spot_(survey.box().round_across(axis)) {}

  std::vector<Lane> divide(const Contenders& contenders) {
    std::vector<Lane> lanes;
    std::int64_t start = first_;
    for (const std::int64_t end : find_ends(contenders)) {
      add_lanes(start, end, lanes);
      start = end + 1;
    }
    return lanes;
  }

 private:
  [[nodiscard]] Spot spot_at(std::int64_t value) const {
    Spot spot = spot_;
    spot[axis_] = value;
    return spot;
  }

  /// Whether a configuration is valid at `value`, but at neither neighbour.
  bool allows_more(std::int64_t value, std::int64_t distance) {
    const Survey::Visit& own = survey_.visit(spot_at(value));
    const Survey::Visit& below = survey_.visit(spot_at(value - distance));
    const Survey::Visit& above = survey_.visit(spot_at(value + distance));
    if (own.valid == below.valid) return false;
    return std::ranges::any_of(own.valid, [&](const Point& point) {
      return std::ranges::count(below.valid, point) + std::ranges::count(above.valid, point) == 0;
    });
  }

  /// Near `value`, the most ragged first.
  std::vector<Alignment> alignments_near(std::int64_t value) {
    std::vector<Alignment> found;
    std::vector<std::pair<Kind, std::int64_t>> steps;
    for (std::int64_t step = 1; step <= std::min(value, widest_step); step *= 2) {
      const std::int64_t multiple = odd_multiple_up_to(value, step);
      const std::optional<Kind> kind = survey_.kind_at(spot_at(multiple));
      if (!kind) continue;
      const auto known = std::ranges::find(steps, *kind, &decltype(steps)::value_type::first);
      if (known == steps.end()) {
        steps.emplace_back(*kind, step);
        found.push_back({.step = step, .is_condition = false});
      } else if (allows_more(multiple, known->second)) {
        known->second = step;
        found.push_back({.step = step, .is_condition = true});
      }
    }
    return found;
  }

  void add_lanes(std::int64_t first, std::int64_t last, std::vector<Lane>& lanes) {
    const std::vector<Alignment> alignments = alignments_near(last);
    for (std::size_t index = 0; index < alignments.size(); ++index) {
      const std::int64_t limit = index + 1 < alignments.size() ? alignments[index + 1].step : 2 * last;
      for (std::int64_t step = alignments[index].step; step < limit; step *= 2) {
        if (odd_multiple_up_to(last, step) < first) continue;
        lanes.push_back({first, last, odd_multiple_up_to(last, step), alignments[index]});
        break;
      }
    }
  }

  [[nodiscard]] std::set<std::int64_t> ends_in_each_octave(std::int64_t count) const {
    std::set<std::int64_t> ends{last_};
    for (std::int64_t octave = 1; octave < last_; octave *= 2) {
      for (std::int64_t end = octave; end < std::min(2 * octave, last_);
           end += std::max<std::int64_t>(octave / count, 1)) {
        if (end >= first_) ends.insert(end);
      }
    }
    return ends;
  }

  std::set<std::int64_t> find_ends(const Contenders& contenders) {
    const std::size_t most = survey_.axis_count() == 1 ? most_cells_of_one_axis : most_cells_of_each_of_two;
    std::int64_t count = most_cells_in_an_octave;
    while (count > 1 && ends_in_each_octave(count).size() > most / 2) count /= 2;
    std::set<std::int64_t> ends = ends_in_each_octave(count);

    std::map<std::int64_t, double> edges;
    for (const Alignment& alignment : alignments_near(last_)) {
      const auto terrain_at = [&](std::int64_t value) { return find_terrain(value, alignment, contenders); };
      find_edges(first_, last_, alignment.step, terrain_at, edges);
    }
    std::vector<std::pair<std::int64_t, double>> by_size(edges.begin(), edges.end());
    std::ranges::stable_sort(by_size, std::greater(), [](const auto& each) { return each.second; });
    for (const auto& edge : by_size) {
      if (ends.size() < most) ends.insert(edge.first);
    }
    return ends;
  }

  Terrain find_terrain(std::int64_t value, const Alignment& alignment, const Contenders& contenders) {
    std::optional<Kind> kind = survey_.kind_at(spot_at(value));
    if (!kind) return {.kind = SIZE_MAX};
    if (alignment.is_condition) survey_.require_multiple(*kind, axis_, alignment.step);
    auto known = std::ranges::find(kinds_, *kind, &decltype(kinds_)::value_type::first);
    if (known == kinds_.end()) known = kinds_.emplace(known, *kind, contenders(*kind));
    Terrain terrain{.kind = static_cast<std::size_t>(known - kinds_.begin())};
    const Call& call = survey_.visit(spot_at(value)).outline->call();
    for (const Config& config : known->second)
      terrain.fillings.push_back(kind->bench->tilings().filling(config, call));
    return terrain;
  }

  Survey& survey_;
  std::size_t axis_;
  Spot spot_;
  std::int64_t first_ = survey_.box().first[axis_];
  std::int64_t last_ = survey_.box().last[axis_];
  /// Each with its contenders.
  std::vector<std::pair<Kind, std::vector<Config>>> kinds_;
};

}  // namespace

std::vector<Site> lay_out_sites(Survey& survey, const Contenders& contenders) {
  std::array<std::vector<Lane>, 2> lanes{{{}, {{1, 1, 1, {.step = 1, .is_condition = false}}}}};
  for (std::size_t axis = 0; axis < survey.axis_count(); ++axis)
    lanes[axis] = AxisDivider(survey, axis).divide(contenders);
  std::vector<Site> sites;
  std::map<Spot, std::vector<Kind>> kinds_by_cell;
  for (const Lane& row : lanes[1]) {
    for (const Lane& column : lanes[0]) {
      const Spot spot{column.value, row.value};
      std::optional<Kind> kind = survey.kind_at(spot);
      if (!kind) continue;
      if (column.alignment.is_condition) survey.require_multiple(*kind, 0, column.alignment.step);
      if (row.alignment.is_condition) survey.require_multiple(*kind, 1, row.alignment.step);
      const Box cell{{column.first, row.first}, {column.last, row.last}};
      std::vector<Kind>& known = kinds_by_cell[cell.last];
      if (std::ranges::count(known, *kind) == 0) sites.push_back({known.emplace_back(*kind), cell, spot});
    }
  }
  return sites;
}

}  // namespace warptune

#include "range/edges.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "range/cells.hpp"

namespace warptune {
namespace {

/// A smaller jump cannot change the winner by more than noise does.
constexpr double least_jump = 0.02;
/// More blocks in as many rounds cost only what they share, such as bandwidth.
constexpr double weight_of_blocks = 0.25;
/// Larger than any share, so that such an edge is the last to be dropped.
constexpr double break_in_kind = 1e9;
constexpr std::size_t most_looks = 4096;

double share_between(double one, double other) { return (std::max(one, other) / std::min(one, other)) - 1; }

bool allows_the_same(const Terrain& one, const Terrain& other) {
  const auto is_valid = [](const Filling& filling) { return filling.rounds > 0; };
  return one.kind == other.kind && std::ranges::equal(one.fillings, other.fillings, {}, is_valid, is_valid);
}

double jump_between(const Terrain& one, const Terrain& other, double blocks_weight) {
  if (!allows_the_same(one, other)) return break_in_kind;
  double jump = 0;
  for (std::size_t index = 0; index < one.fillings.size(); ++index) {
    const Filling& before = one.fillings[index];
    const Filling& after = other.fillings[index];
    if (before.rounds == 0) continue;
    jump = std::max({jump, share_between(before.rounds, after.rounds),
                     blocks_weight * share_between(before.blocks, after.blocks)});
  }
  return jump;
}

}  // namespace

void find_edges(std::int64_t first, std::int64_t last, std::int64_t step,
                const std::function<Terrain(std::int64_t)>& terrain_at,
                std::map<std::int64_t, double>& edges) {
  std::map<std::int64_t, Terrain> seen;
  const auto at = [&](std::int64_t value) -> const Terrain& {
    const auto known = seen.find(value);
    return known != seen.end() ? known->second : seen.emplace(value, terrain_at(value)).first->second;
  };
  const auto note = [&](std::int64_t left, std::int64_t right) {
    const std::int64_t before = left - (2 * step) >= first ? left - (2 * step) : left;
    const std::int64_t after = right + (2 * step) <= last ? right + (2 * step) : right;
    // A constraint such as n % 3 == 0 comes and goes, and makes no edge.
    if (!allows_the_same(at(left), at(right)) && allows_the_same(at(before), at(after))) return;
    const std::int64_t middle = left + step;
    const bool is_past_edge = jump_between(at(left), at(middle), 1) > jump_between(at(middle), at(right), 1);
    double& edge = edges[is_past_edge ? middle - 1 : middle];
    edge = std::max(edge, jump_between(at(left), at(right), weight_of_blocks));
  };

  // By octaves, since a constraint may hold within the range and at neither end.
  std::deque<std::pair<std::int64_t, std::int64_t>> spans;
  const std::int64_t lowest = odd_multiple_up_to(first + (2 * step) - 1, step);
  for (std::int64_t right = odd_multiple_up_to(last, step); right > lowest;) {
    const std::int64_t left = std::max(odd_multiple_up_to(right / 2, step), lowest);
    spans.emplace_back(left, std::exchange(right, left));
  }
  for (; !spans.empty() && seen.size() < most_looks; spans.pop_front()) {
    const auto [left, right] = spans.front();
    if (jump_between(at(left), at(right), 1) < least_jump) continue;
    if (right - left == 2 * step) {
      note(left, right);
      continue;
    }
    const std::int64_t middle = odd_multiple_up_to(left + ((right - left) / 2), step);
    spans.emplace_back(left, middle);
    spans.emplace_back(middle, right);
  }
}

}  // namespace warptune

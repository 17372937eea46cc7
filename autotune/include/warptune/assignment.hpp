#pragma once

#include <cstddef>
#include <vector>
#include <warptune/result.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// A key's tuning, or a share of it, for a program that divides the work among devices or among keys.
struct Assignment {
  /// Replaces the search's budget, unless it is 0. A stored result that has tried as many is not tuned again.
  std::size_t budget = 0;
  /// With several parts, only this one's candidates and its share of the budget are tried, and nothing is
  /// stored.
  std::size_t part = 0;
  std::size_t parts = 1;
  /// What all the parts found. Their best are timed again here, side by side, and the winner is stored.
  std::vector<Outcome> findings{};
  /// Gives a stored result that will do, or else findings whose origin is not `stored`. It never touches the
  /// call's memory, so `Workload::outline` serves.
  bool only_stored = false;
};

/// What came of an `Assignment`.
struct Findings {
  /// It has no candidates if the call has no work, or if none of a part's works.
  TableEntry entry;
  Origin origin = Origin::default_config;
  /// Configurations that the assignment compiled, and that it timed.
  std::size_t compiled = 0;
  std::size_t measured = 0;
  /// The valid configurations for the call, counted up to `most_counted`.
  std::size_t valid = 0;

  static constexpr std::size_t most_counted = 4096;
};

}  // namespace warptune

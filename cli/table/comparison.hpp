#pragma once

#include <cstddef>
#include <optional>
#include <vector>
#include <warptune/table.hpp>

#include "table/entries.hpp"

namespace cli {

/// Two entries for the same problem.
struct Change {
  const warptune::TableEntry* before;
  const warptune::TableEntry* after;
  /// The one that both were tuned by, and otherwise time.
  warptune::Objective objective;
  /// The cost after over the cost before.
  std::optional<double> ratio;
  bool slower = false;
  bool faster = false;
  bool winner_changed = false;
  /// Known only where the winner is the same, since a table has the code of no other candidate.
  bool source_changed = false;
  bool options_changed = false;
  bool objective_changed = false;
};

/// Points into the entries that were compared.
struct Comparison {
  std::vector<const warptune::TableEntry*> added;
  std::vector<const warptune::TableEntry*> removed;
  std::vector<Change> changes;
  std::size_t unchanged = 0;
  /// The geometric mean over all pairs that have a ratio.
  std::optional<double> mean_ratio;
  /// Some pair was compared by another objective than time.
  bool has_other_objective = false;
  std::vector<std::string> warnings;

  [[nodiscard]] std::size_t count(bool Change::* kind) const;
};

/// `threshold` is the share of its time by which an entry must move to be slower or faster.
Comparison compare_entries(Entries before, Entries after, double threshold);

}  // namespace cli

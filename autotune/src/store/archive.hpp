#pragma once

#include <optional>
#include <string>
#include <vector>

#include "call/recipe.hpp"
#include "call/stretch_index.hpp"
#include "store/known_results.hpp"
#include "store/winner_store.hpp"

namespace warptune {

/// Every place that one implementation's results on one device are kept: tables, memory and the cache. It
/// finds and stores them, and leaves judging them to the policy.
class Archive {
 public:
  Archive(KnownResults& known, const Recipe::Context& context, Variants& variants);

  /// What all its entries have in common.
  [[nodiscard]] const TableEntry& subject() const { return subject_; }

  /// All that is kept for the key of `wanted`: first what memory holds, the newest first, and then the
  /// cache's.
  std::vector<StoredResult> find(const TableEntry& wanted);
  /// The winners of other keys, and of this key on other devices, the nearest first. `place` has the call's
  /// key and its shape.
  std::vector<Config> neighbours(const Config& place, std::size_t most);
  /// All that was measured for the nearest of those.
  std::vector<Outcome> nearest_outcomes(const Config& place, std::size_t most);
  /// In the order in which they apply: a table's before the cache's, and this device's before another's.
  std::vector<StretchKey> stretches();
  /// A table's or a bundle's, not yet judged.
  [[nodiscard]] std::optional<TableEntry> given_entry(const Config& key) const;
  /// Adds the cache's finished winners for this device, unless the table has their keys.
  void list_stored(Table& table) const;

  /// `wanted` with the outcome, and with what is known of its winner's code.
  [[nodiscard]] TableEntry complete(TableEntry wanted, const Outcome& outcome) const;
  /// An entry with no `space` is only a point to resume from.
  void store(const TableEntry& entry) const;
  /// `range` is the key of all the stretches together.
  void store_range(const Config& range, std::span<const TableEntry> stretches);

 private:
  [[nodiscard]] bool is_of_subject(const TableEntry& entry) const;
  /// With the known results' mutex held.
  std::vector<const TableEntry*> by_distance(const Config& place);

  KnownResults* known_;
  Recipe::Context context_;
  Variants* variants_;
  TableEntry subject_;
  std::vector<std::string> exact_;
  /// None for a bundle, which must behave the same on every host.
  std::optional<WinnerStore> cache_;
  /// Some of the cache's winners, read when a neighbour is first asked for. Guarded by the known results'
  /// mutex.
  std::optional<std::vector<TableEntry>> cached_;
  /// Likewise, the keys of its stretches.
  std::optional<std::vector<Config>> cached_stretches_;
};

}  // namespace warptune

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "call/recipe.hpp"
#include "store/winner_store.hpp"
#include "tuning/kernel_core.hpp"

namespace warptune {

/// Every place that one implementation's winners on one device are kept: tables, memory and the cache.
class Archive {
 public:
  struct Found {
    TableEntry entry;
    /// Otherwise it is unfinished, contended or for another space, and tuning should pick up from it.
    bool is_final;
  };

  Archive(KernelCore& core, const Recipe::Context& context, Variants& variants);

  /// What all its entries have in common.
  [[nodiscard]] const TableEntry& subject() const { return subject_; }

  /// Warns about, and passes over, an entry whose code has changed. With `on_any_device`, the winner of
  /// another GPU of the same architecture serves, with a warning.
  std::optional<Found> find(const Config& key, bool on_any_device);
  /// The winners of other keys, and of this key on other devices, the nearest first.
  std::vector<Config> neighbours(const Config& key, std::size_t most);

  /// Adds the cache's finished winners for this device, unless the table has their keys.
  void list_stored(Table& table) const;

  [[nodiscard]] TableEntry complete(const Config& key, const Outcome& outcome) const;
  /// `space` identifies the search that finished. With none, the outcome is only a point to resume from.
  TableEntry store(const Config& key, const Outcome& outcome, const std::string& space);

 private:
  [[nodiscard]] std::optional<TableEntry> find_in(const Table& table, const Config& key,
                                                  bool on_any_device) const;
  bool has_current_code(const TableEntry& entry);
  bool is_current(const TableEntry& entry, const std::string& where);
  [[nodiscard]] bool has_tuned_names(const Config& config) const;

  KernelCore* core_;
  const ImplementationDefinition* implementation_;
  Variants* variants_;
  TableEntry subject_;
  std::vector<std::string> exact_;
  /// None for a bundle, which must behave the same on every host.
  std::optional<WinnerStore> cache_;
  /// Some of the cache's winners, read when a neighbour is first asked for. Guarded by the core's mutex.
  std::optional<std::vector<TableEntry>> cached_;
};

}  // namespace warptune

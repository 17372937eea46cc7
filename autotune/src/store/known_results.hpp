#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>
#include <warptune/table.hpp>

#include <warptune/function_ref.hpp>
#include "system/mutex.hpp"

namespace warptune {

/// Where a result is kept. What this process has tuned counts as the cache's.
enum class Shelf : std::uint8_t { cache, table, bundle };

struct StoredResult {
  TableEntry entry;
  Shelf shelf = Shelf::cache;
  /// This Kernel has held its winner to the present check.
  bool is_confirmed = false;
  /// This Kernel has tuned it, or has found nothing left to do about it.
  bool is_settled = false;
};

/// The results that a Kernel holds in memory: those that it was given, and those that it has used. Adding and
/// finding one take constant time. The caller holds the mutex.
class KnownResults {
 public:
  mutable DataMutex mutex;

  void give(std::vector<TableEntry> entries, Shelf shelf);
  void use(const StoredResult& result);
  /// Changes whenever entries are given, which a tuning that is under way must not then override.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  /// Those for the same kernel, options, architecture and key as `like`, the newest first.
  [[nodiscard]] std::vector<StoredResult> find(const TableEntry& like) const;
  /// Those that it has used, and with `given_too` the others. Of two for one key, the newer stays.
  [[nodiscard]] Table table(bool given_too) const;

  /// A table's or a bundle's entry for the same kernel, options, architecture and key, or null.
  [[nodiscard]] const TableEntry* find_given(const TableEntry& like) const;

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Label& label : labels_) visit(*label.entry);
  }
  /// Calls `visit(entry, shelf)` for the stretches that it was given, the newest first.
  void for_each_stretch(FunctionRef<void(const TableEntry&, Shelf)> visit) const;

 private:
  /// A `StoredResult` whose entry lies in a batch, and how it came here.
  struct Label {
    TableEntry* entry = nullptr;
    Shelf shelf;
    bool is_settled = false;
    bool is_confirmed = false;
    bool is_used = false;
    std::uint64_t serial = 0;
  };

  void put(TableEntry entry, Label label);
  void add(const Label& label, std::size_t hash);

  /// A bundle's thousands of entries stay where they lie. Later ones come in batches of one.
  std::vector<std::vector<TableEntry>> batches_;
  std::vector<Label> labels_;
  /// By a hash of the identity and the key.
  std::unordered_multimap<std::size_t, std::size_t> places_;
  /// The places of the given stretches.
  std::vector<std::size_t> stretches_;
  std::uint64_t serial_ = 0;
  std::uint64_t epoch_ = 0;
};

}  // namespace warptune

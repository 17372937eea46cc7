#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace warptune {

/// A hash map for the launch path. Entries are never moved or removed, so `find` takes no lock and writes
/// no shared memory, however many threads read while one adds.
template <class Key, class Mapped, class Hash = std::hash<Key>>
class GrowingMap {
 public:
  [[nodiscard]] Mapped* find(const Key& key) const {
    const Table* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    for (std::size_t slot = home(key);; ++slot) {
      Entry* entry = (*table)[slot & (table->size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->key == key) return &entry->mapped;
    }
  }

  /// `make` runs at most once for a key, and holds up other additions meanwhile.
  template <class Make>
  Mapped& find_or_add(const Key& key, Make make) {
    if (Mapped* found = find(key)) return *found;
    const std::scoped_lock lock(mutex_);
    if (Mapped* found = find(key)) return *found;
    entries_.emplace_back(new Entry{make(), key});
    if (tables_.empty() || entries_.size() * 2 > tables_.back()->size()) {
      grow();
    } else {
      place(*tables_.back(), entries_.back().get());
    }
    return entries_.back()->mapped;
  }

  /// Calls `visit(key, mapped)` for each entry, in the order of addition.
  template <class Visit>
  void for_each(Visit visit) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : entries_) visit(entry->key, entry->mapped);
  }

 private:
  struct Entry {
    Mapped mapped;
    Key key;
  };
  using Table = std::vector<std::atomic<Entry*>>;

  /// Scrambled, because std::hash leaves integers and aligned pointers as they are.
  static std::size_t home(const Key& key) { return (Hash()(key) * 0x9E3779B97F4A7C15ULL) >> 32; }

  static void place(Table& table, Entry* entry) {
    std::size_t slot = home(entry->key);
    while (table[slot & (table.size() - 1)].load(std::memory_order_relaxed) != nullptr) ++slot;
    table[slot & (table.size() - 1)].store(entry, std::memory_order_release);
  }

  void grow() {
    auto table = std::make_unique<Table>(tables_.empty() ? 8 : tables_.back()->size() * 2);
    for (const auto& entry : entries_) place(*table, entry.get());
    // The old tables stay, for readers that are still in one. Together they are smaller than the new one.
    tables_.push_back(std::move(table));
    table_.store(tables_.back().get(), std::memory_order_release);
  }

  std::atomic<const Table*> table_ = nullptr;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<std::unique_ptr<Table>> tables_;
};

}  // namespace warptune

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "system/mutex.hpp"

namespace warptune {

/// A hash map for the launch path. Entries are never moved or removed, so `find` takes no lock and writes
/// no shared memory, however many threads read while one adds.
template <class Key, class Mapped, class Hash = std::hash<Key>>
class GrowingMap {
 public:
  [[nodiscard]] Mapped* find(const Key& key) const {
    const Slot* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    for (std::size_t index = home(key);; ++index) {
      Entry* entry = table[index & table->mask].entry.load(std::memory_order_acquire);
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
    std::unique_ptr<Entry> entry(new Entry{make(), key});
    ForkDelay delay;
    const std::scoped_lock whole(delay);
    entries_.push_back(std::move(entry));
    if (tables_.empty() || entries_.size() * 2 > tables_.back().size()) {
      grow();
    } else {
      place(tables_.back(), entries_.back().get());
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
  struct Slot {
    std::atomic<Entry*> entry = nullptr;
    /// Only the first slot's is used. Keeping it here saves a reader one pointer to follow.
    std::size_t mask = 0;
  };
  using Table = std::vector<Slot>;

  /// Scrambled, because std::hash leaves integers and aligned pointers as they are.
  static std::size_t home(const Key& key) { return (Hash()(key) * 0x9E3779B97F4A7C15ULL) >> 32; }

  static void place(Table& table, Entry* entry) {
    std::size_t index = home(entry->key);
    while (table[index & table[0].mask].entry.load(std::memory_order_relaxed) != nullptr) ++index;
    table[index & table[0].mask].entry.store(entry, std::memory_order_release);
  }

  void grow() {
    // The old tables stay, for readers that are still in one. Together they are smaller than the new one.
    Table& table = tables_.emplace_back(tables_.empty() ? 8 : tables_.back().size() * 2);
    table[0].mask = table.size() - 1;
    for (const auto& entry : entries_) place(table, entry.get());
    table_.store(table.data(), std::memory_order_release);
  }

  std::atomic<const Slot*> table_ = nullptr;
  mutable Mutex mutex_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<Table> tables_;
};

}  // namespace warptune

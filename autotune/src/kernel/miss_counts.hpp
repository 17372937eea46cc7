#pragma once

#include <atomic>
#include <cstdint>

#include "call/key.hpp"
#include "call/resolved_launch.hpp"
#include "system/growing_map.hpp"

namespace warptune {

/// Counts misses, and those of the first `limit` keys apart. Takes no lock for a key that it has seen.
class MissCounts {
 public:
  explicit MissCounts(std::size_t limit) : limit_(limit) {}

  /// What a miss of this key adds to.
  MissCounters counters(const Key& key) {
    Count* count = by_key_.find(key);
    if (count == nullptr && keys_ < limit_) {
      count = &by_key_.find_or_add(key, [this] {
        ++keys_;
        return Count(0);
      });
    }
    return {&total_, count};
  }

  [[nodiscard]] std::uint64_t total() const { return total_; }
  /// Calls `visit(key, count)`.
  template <class Visit>
  void for_each(Visit visit) const {
    by_key_.for_each(visit);
  }

 private:
  using Count = std::atomic<std::uint64_t>;

  std::size_t limit_;
  std::atomic<std::size_t> keys_ = 0;
  Count total_ = 0;
  GrowingMap<Key, Count, Key::Hash> by_key_;
};

}  // namespace warptune

#pragma once

#include <cstdint>
#include <map>

#include "capture/records.hpp"

namespace warptune {

/// Spends WARPTUNE_CAPTURE_DATA buffer by buffer. Indices and lengths decide a kernel's speed and random
/// floats serve nearly as well as real ones, so integers come first, and then the smaller buffers.
class DataBudget {
 public:
  using Rank = std::pair<bool, std::uint64_t>;
  static Rank rank_of(const RegionRecord& region) { return {is_floating(region.type), region.bytes}; }

  explicit DataBudget(std::uint64_t limit) : limit_(limit) {}

  /// Whether `add` would keep its content, after that of `pending` bytes more that rank before it.
  [[nodiscard]] bool has_room_for(const RegionRecord& region, std::uint64_t pending) const {
    std::uint64_t needed = used_ + pending + region.bytes;
    for (auto last = kept_.rbegin(); needed > limit_ && last != kept_.rend() && last->first > rank_of(region);
         ++last)
      needed -= last->second->bytes;
    return needed <= limit_;
  }

  /// Drops the contents that rank last until the rest fit. The call must stay where it is.
  void add(CallRecord& call) {
    for (RegionRecord& region : call.regions) {
      if (!region.content) continue;
      kept_.emplace(rank_of(region), &region);
      used_ += region.bytes;
    }
    while (used_ > limit_) {
      RegionRecord& last = *kept_.extract(std::prev(kept_.end())).mapped();
      last.content = nullptr;
      used_ -= last.bytes;
    }
  }

 private:
  std::uint64_t limit_;
  std::uint64_t used_ = 0;
  std::multimap<Rank, RegionRecord*> kept_;
};

}  // namespace warptune

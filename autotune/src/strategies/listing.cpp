#include "strategies/listing.hpp"

#include <algorithm>

namespace warptune {

std::optional<Point> Listing::next(const std::set<Point>& taken) {
  constexpr std::size_t first_limit = 1024;
  while (position_ < points_.size() || !complete_) {
    if (position_ < points_.size()) {
      Point& point = points_[position_++];
      if (!taken.contains(point)) return std::move(point);
    } else {
      // A list always starts from the beginning, so doubling keeps the total work linear.
      const std::size_t limit = std::max(first_limit, 2 * points_.size());
      points_ = problem_->list(limit);
      complete_ = points_.size() < limit;
    }
  }
  return std::nullopt;
}

}  // namespace warptune

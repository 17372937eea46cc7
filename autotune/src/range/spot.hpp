#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace warptune {

/// A shape, as its value along each range. With one range, the second is 1.
using Spot = std::array<std::int64_t, 2>;

struct Box {
  Spot first;
  Spot last;

  [[nodiscard]] bool contains(const Spot& spot) const {
    return first[0] <= spot[0] && spot[0] <= last[0] && first[1] <= spot[1] && spot[1] <= last[1];
  }

  /// The last spot, moved to a power of two on the other axis if the box has one. Going along `axis` from
  /// there meets the kinds that need both aligned.
  [[nodiscard]] Spot round_across(std::size_t axis) const {
    Spot spot = last;
    const auto roundest = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(last[1 - axis]));
    if (roundest >= first[1 - axis]) spot[1 - axis] = roundest;
    return spot;
  }
};

/// A spot's logarithms. Speed changes with the ratio of sizes, so distances are taken in octaves.
struct Octaves {
  explicit Octaves(const Spot& spot)
      : x(std::log2(static_cast<double>(spot[0]))), y(std::log2(static_cast<double>(spot[1]))) {}

  [[nodiscard]] double distance_to(const Octaves& other) const {
    return std::max(std::abs(x - other.x), std::abs(y - other.y));
  }

  double x;
  double y;
};

}  // namespace warptune

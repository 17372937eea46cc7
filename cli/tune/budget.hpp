#pragma once

#include <cstddef>
#include <vector>

namespace cli {

struct Claim {
  /// The time that a program spends on a shape.
  double weight = 0;
  /// More than this it cannot use.
  std::size_t most = 0;
  std::size_t least = 1;
};

/// Each gets its least, and the rest of `total` goes in proportion to the weights.
std::vector<std::size_t> share_budget(const std::vector<Claim>& claims, std::size_t total);

}  // namespace cli

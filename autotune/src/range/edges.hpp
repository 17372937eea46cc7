#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "call/tiling.hpp"

namespace warptune {

/// All that may make a winner change from one value of an axis to the next.
struct Terrain {
  /// Equal for values of one kind.
  std::size_t kind = 0;
  /// For each of that kind's contenders.
  std::vector<Filling> fillings{};
};

/// Adds the values after which the terrain changes abruptly, each with the share by which it does. Looks only
/// at odd multiples of `step`, so that alignment does not show as change.
void find_edges(std::int64_t first, std::int64_t last, std::int64_t step,
                const std::function<Terrain(std::int64_t)>& terrain_at,
                std::map<std::int64_t, double>& edges);

}  // namespace warptune

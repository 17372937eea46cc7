#pragma once

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

/// Hides the keys from `limit` on, and if the attention is causal, those past each query's own. The first
/// query's own is at `diagonal`. Both count from the block's first key.
template <class Scores>
__device__ __forceinline__ void mask(Scores& scores, int limit, int diagonal) {
  if (limit >= Scores::columns && (!CAUSAL || diagonal >= Scores::columns - 1)) return;
  const auto ends =
      tl::map([&](int row) { return (CAUSAL ? min(limit, diagonal + row + 1) : limit) - Scores::column(0); },
              tl::row_indices<Scores>());
  scores = tl::where(tl::column_indices<Scores>() - Scores::column(0) < ends, scores, -INFINITY);
}

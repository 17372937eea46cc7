#pragma once

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

static_assert(sizeof(TYPE) == 2 || sizeof(TYPE) == 4, "TYPE is __nv_bfloat16, __half or float");

using Element = tl::detail::Choose<sizeof(TYPE) == 4, tl::Tf32, TYPE>;

/// `Depth` values of each of `Lines` rows of A, or columns of the product, stored as global memory has them.
template <int Lines, int Depth, bool IsTransposed>
using Operand = tl::SharedTile<Element, IsTransposed ? Depth : Lines, IsTransposed ? Lines : Depth>;

template <bool Condition, class Tile>
__device__ __forceinline__ auto transpose_if(const Tile& tile) {
  if constexpr (Condition) {
    return tl::transpose(tile);
  } else {
    return tile.whole();
  }
}

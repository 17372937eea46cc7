#pragma once

// The frame of the row kernels that write rows. An operation says how to sum up a part of a row, how to merge
// two summaries, and what to write. The frame gives it the summary of the whole row.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

#ifdef CHUNK
/// What a warp has at one time. Each thread holds the same columns of all rows, and so loads a weight once.
using Values = tl::Tile<TYPE, ROWS, CHUNK, tl::Layout<tl::Warp, RUN, 1, 32, 1>>;
#else
using Values = tl::Tile<TYPE, ROWS, WIDTH, tl::Striped<ROWS, WIDTH, RUN>>;
#endif

/// An operation has none, the first, or both.
struct Parameters {
  Values::Row weight;
  Values::Row bias;
};

/// One that is null changes nothing.
template <class Operation>
__device__ __forceinline__ Parameters load_parameters(const Operation& operation, int64_t column) {
  const auto load = [&](const TYPE* values, float neutral) {
    return tl::load<Values::Row, tl::in_whole_runs>(
        tl::View(values, values != nullptr ? operation.y.columns : 0).from(0, column), neutral);
  };
  Parameters result{};
  if constexpr (Operation::parameters > 0) result.weight = load(operation.weight, 1);
  if constexpr (Operation::parameters > 1) result.bias = load(operation.bias, 0);
  return result;
}

#ifdef CHUNK
#include "in_chunks.cuh"
#else
#include "in_registers.cuh"
#endif

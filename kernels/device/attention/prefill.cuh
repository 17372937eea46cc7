#pragma once

// Attention for sequences with many queries. A block takes one tile through all the keys that it sees.

#include "query_tile.cuh"

/// Leaves each sequence room for a last tile that is not full, so no sum over the batch is needed.
__device__ int first_tile(const Problem& problem, int index) {
  return static_cast<int>(int64_t{problem.first_token(index)} * problem.group() / BM) + index;
}

__global__ void __launch_bounds__(32 * NUM_WARPS) attention_prefill(ATTENTION_PARAMETERS) {
  tl::follow_last_kernel();
  const Problem problem = ATTENTION_PROBLEM;
  // The longest causal tiles come first.
  const int tile = static_cast<int>((gridDim.x - 1 - blockIdx.x) / kv_heads);
  int index = 0;
  for (int end = batch; end - index > 1;) {
    const int middle = index + ((end - index) / 2);
    (first_tile(problem, middle) <= tile ? index : end) = middle;
  }
  const int own_tile = tile - first_tile(problem, index);
  const auto rows =
      TileRows::of(problem, problem.sequence(index), static_cast<int>(blockIdx.x % kv_heads), own_tile);
  if (own_tile < 0 || rows.count <= 0) return;
  const int first = rows.first_visible(problem, 0);
  QueryTile queries(problem, rows);
  queries.attend(first, max(tl::cdiv(rows.end_of_visible(problem, BM) - first, BN), 1));
  queries.store();
}

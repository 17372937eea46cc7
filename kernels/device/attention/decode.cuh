#pragma once

// Attention for sequences with few queries, on any device.

#include "query_tile.cuh"
#include "shares.cuh"

__global__ void __launch_bounds__(32 * NUM_WARPS, BLOCKS)
    attention_decode(ATTENTION_PARAMETERS, Partial* partials, Split* splits) {
  const Problem problem = ATTENTION_PROBLEM;
  if (!problem.constant_indices) tl::follow_last_kernel();
  Share share(problem);
  share.for_each_piece(problem, splits, threadIdx.x == 0,
                       [&](const TileRows& rows, int first_key, int steps, int partial) {
                         QueryTile tile(problem, rows);
                         tile.attend(first_key, steps, share.is_streaming());
                         if (partial < 0) {
                           tile.store();
                         } else {
                           partials[partial].store_sums(tile.sums, rows.count);
                           partials[partial].store_masses(tile.masses, rows.count);
                         }
                       });
  // Even with no work, since later kernels count on it.
  tl::follow_last_kernel();
}

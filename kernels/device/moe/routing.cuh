#pragma once

// Picks a token's experts.

#include <warptune/tile.cuh>

#include "../ranks.cuh"

namespace tl = warptune::tile;

struct Pick {
  int expert;
  /// Of the token's result.
  float share;
};

/// A warp calls it, and lane i gets the pick with the i-th highest logit. Of equal ones, the first goes
/// first.
__device__ __forceinline__ Pick route(const LOGIT_TYPE* logits, int experts, int top_k, bool renormalize) {
  using Logits = tl::Tile<float, 1, EXPERTS, tl::Layout<tl::Warp, 1, 1, 32, 1>>;
  const auto own = tl::load<Logits>(tl::View(logits, experts), -INFINITY);
  // They count down to 1, so that the first of equals is the largest.
  const auto numbers = tl::cast<unsigned>(EXPERTS - tl::column_indices<Logits>());
  // 0 is below the rank of any logit.
  auto ranks = tl::map([&](float logit, int expert) { return expert < experts ? rank_of(logit) : 0; }, own,
                       tl::column_indices<Logits>());
  int expert = 0;
  float logit = -INFINITY;
#pragma unroll 1
  for (unsigned turn = 0; turn < top_k; ++turn) {
    const unsigned best = tl::total_max(ranks);
    const unsigned number = tl::total_max(tl::where(ranks == best, numbers, 0U));
    ranks = tl::where(numbers == number, 0U, ranks);
    if (tl::lane_index() != turn) continue;
    expert = static_cast<int>(EXPERTS - number);
    logit = value_of(best);
  }
  const float largest = __shfl_sync(~0U, logit, 0);
  const float weight = tl::fast_exp(logit - largest);
  const float total = renormalize ? tl::total_sum(tl::full<tl::Tile<float, 1, 32, Logits::layout>>(weight))
                                  : tl::total_sum(tl::exp(own - largest));
  return {expert, weight / total};
}

#pragma once

// Picks each token's experts, and lists the picks by expert.

#include <warptune/tile.cuh>

#include "../ranks.cuh"

namespace tl = warptune::tile;

/// A warp takes a token. Of experts with equal logits, the first goes first.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_route(const LOGIT_TYPE* logits, int* picks, float* shares, int tokens, int experts, int top_k,
              bool renormalize) {
  using Logits = tl::Tile<float, 1, EXPERTS, tl::Layout<tl::Warp, 1, 1, 32, 1>>;
  const auto token = static_cast<int>((blockIdx.x * NUM_WARPS) + (threadIdx.x / 32));
  const auto lane = static_cast<int>(tl::lane_index());
  tl::follow_last_kernel();
  if (token >= tokens) return;
  const auto own = tl::load<Logits>(tl::View(logits + (int64_t{token} * experts), experts), -INFINITY);
  const auto numbers = tl::column_indices<Logits>();
  // 0 is below the rank of any logit.
  auto ranks =
      tl::map([&](float logit, int expert) { return expert < experts ? rank_of(logit) : 0; }, own, numbers);
  float picked_logit = -INFINITY;
#pragma unroll 1
  for (int turn = 0; turn < top_k; ++turn) {
    const unsigned best = tl::total_max(ranks);
    const int expert = tl::total_min(tl::where(ranks == best, numbers, experts));
    ranks = tl::where(numbers == expert, 0U, ranks);
    if (lane != turn) continue;
    picks[(token * top_k) + lane] = expert;
    picked_logit = value_of(best);
  }
  const float largest = __shfl_sync(~0U, picked_logit, 0);
  const float weight = tl::fast_exp(picked_logit - largest);
  const float total = renormalize ? tl::total_sum(tl::full<tl::Tile<float, 1, 32, Logits::layout>>(weight))
                                  : tl::total_sum(tl::exp(own - largest));
  if (lane < top_k) shares[(token * top_k) + lane] = weight / total;
}

/// A block takes an expert. The order of its rows changes from run to run, but no row's result depends on it.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_sort(const int* picks, int* sizes, int* gather, int* scatter, unsigned* queues, int tokens,
             int top_k) {
  using Threads = tl::Tile<int, 1, 32 * NUM_WARPS, tl::Layout<tl::Block, 1, 1, 32, NUM_WARPS>>;
  __shared__ int taken;
  const auto expert = static_cast<int>(blockIdx.x);
  const auto for_each_pick = [&](auto visit) {
    using Chunk = tl::Tile<int, 1, 512 * NUM_WARPS>;
#pragma unroll 1
    for (int first = 0; first < tokens * top_k; first += Chunk::columns) {
      const auto chunk = tl::load<Chunk>(tl::View(picks, tokens * top_k).from(0, first), 1 << 30);
      Chunk::for_each_own(
          [&](int down, int across) { visit(chunk.own(down, across), first + Chunk::column(across)); });
    }
  };
  if (threadIdx.x == 0) taken = 0;
  tl::follow_last_kernel();
  if (expert == 0 && threadIdx.x < 2) queues[threadIdx.x] = 0;
  int before = 0;
  for_each_pick([&](int picked, int) { before += picked < expert ? 1 : 0; });
  before = tl::total_sum(tl::full<Threads>(before));
  __syncthreads();
  for_each_pick([&](int picked, int index) {
    if (picked != expert) return;
    const int row = before + atomicAdd(&taken, 1);
    gather[row] = index / top_k;
    scatter[row] = index;
  });
  __syncthreads();
  if (threadIdx.x == 0) sizes[expert] = taken;
}

#pragma once

// Lists all tokens' picks by expert.

#include "routing.cuh"

/// A warp takes a token.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_route(const LOGIT_TYPE* logits, int* picks, float* shares, int tokens, int experts, int top_k,
              bool renormalize) {
  const auto token = static_cast<int>((blockIdx.x * NUM_WARPS) + (threadIdx.x / 32));
  const auto lane = static_cast<int>(tl::lane_index());
  tl::follow_last_kernel();
  if (token >= tokens) return;
  const Pick pick = route(logits + (int64_t{token} * experts), experts, top_k, renormalize);
  if (lane >= top_k) return;
  picks[(token * top_k) + lane] = pick.expert;
  shares[(token * top_k) + lane] = pick.share;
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

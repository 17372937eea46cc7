#pragma once

// Both products for a few tokens, whose time goes into reading the weights. Nothing is sorted, and each block
// routes its token for itself, which is quicker than to wait for a kernel that does.

#include "../activations.cuh"
#include "routing.cuh"

/// What a warp loads of some lines at a time.
template <int Lines>
using Stretch = tl::Tile<TYPE, Lines, 1024, tl::Layout<tl::Warp, 8, 1, 32, 1>>;

template <int Lines>
__device__ __forceinline__ Stretch<Lines> load_weights(const TYPE* line, int length, int64_t stride,
                                                       int first) {
  return tl::load<Stretch<Lines>, tl::in_whole_runs | tl::streaming>(
      tl::View(line, Lines, length, stride).from(0, first));
}

/// Each line's sum of products with a row's values from `first`.
template <class Weights>
__device__ __forceinline__ auto multiply(const Weights& weights, const TYPE* row, int length, int first) {
  return tl::row_sum(
      tl::load<Stretch<1>::Of<float>, tl::in_whole_runs>(tl::View(row, length).from(0, first)) * weights);
}

__device__ __forceinline__ const Pick* route_in_block(const LOGIT_TYPE* logits, int experts, int top_k,
                                                      bool renormalize) {
  __shared__ Pick picks[32];
  if (threadIdx.x < 32) picks[threadIdx.x] = route(logits, experts, top_k, renormalize);
  __syncthreads();
  return picks;
}

/// `blockIdx.y` is a pick, and a warp makes one of its hidden values.
__global__ void __launch_bounds__(32 * NUM_WARPS, 2)
    moe_pick_gate_up(const TYPE* gate_up, const TYPE* x, const LOGIT_TYPE* logits, TYPE* hidden, int experts,
                     int top_k, int width, int inner, int64_t x_stride) {
  const auto line = static_cast<int>((blockIdx.x * NUM_WARPS) + (threadIdx.x / 32));
  const int64_t token = blockIdx.y / top_k;
  const auto place = static_cast<int>(blockIdx.y % top_k);
  tl::follow_last_kernel();
  const int64_t expert = route_in_block(logits + (token * experts), experts, place + 1, true)[place].expert;
  if (line >= inner) return;
  const TYPE* const gate = gate_up + (((2 * expert * inner) + line) * width);
  Stretch<2>::Column::Of<float> sums{};
#pragma unroll 1
  for (int first = 0; first < width; first += Stretch<2>::columns)
    sums += multiply(load_weights<2>(gate, width, int64_t{inner} * width, first), x + (token * x_stride),
                     width, first);
  if (tl::lane_index() == 0)
    hidden[(int64_t{blockIdx.y} * inner) + line] =
        TYPE(activations::ACTIVATION(sums.own(0, 0)) * sums.own(1, 0));
}

/// `blockIdx.y` is a token. A block makes four of its columns, and the warps divide all picks' stretches.
__global__ void __launch_bounds__(32 * NUM_WARPS, 2)
    moe_pick_down(const TYPE* down, const TYPE* hidden, const LOGIT_TYPE* logits, TYPE* y, int experts,
                  int top_k, int width, int inner, int64_t y_stride, bool renormalize) {
  constexpr int lines = 4;
  __shared__ float of_warps[NUM_WARPS][lines];
  const int64_t token = blockIdx.y;
  const unsigned column = blockIdx.x * lines;
  const auto warp = static_cast<int>(threadIdx.x / 32);
  // The first product has waited for whatever wrote the logits and the weights, so these can come while it
  // ends.
  const Pick* const picks = route_in_block(logits + (token * experts), experts, top_k, renormalize);
  Stretch<lines>::Column::Of<float> sums{};
#pragma unroll 1
  for (int piece = warp; piece < top_k * tl::cdiv(inner, Stretch<lines>::columns); piece += NUM_WARPS) {
    const int place = piece % top_k;
    const int first = piece / top_k * Stretch<lines>::columns;
    const Pick pick = picks[place];
    const auto weights =
        load_weights<lines>(down + (((int64_t{pick.expert} * width) + column) * inner), inner, inner, first);
    tl::follow_last_kernel();
    sums += pick.share * multiply(weights, hidden + (((token * top_k) + place) * inner), inner, first);
  }
  tl::store(tl::View(of_warps[warp], lines, 1), sums);
  __syncthreads();
  if (threadIdx.x >= lines) return;
  float total = 0;
#pragma unroll
  for (const auto& own : of_warps) total += own[threadIdx.x];
  y[(token * y_stride) + column + threadIdx.x] = TYPE(total);
}

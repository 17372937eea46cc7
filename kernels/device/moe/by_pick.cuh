#pragma once

// Both products for a few tokens, whose time goes into reading the weights. A warp makes one value, and
// nothing is sorted.

#include <warptune/tile.cuh>

#include "../activations.cuh"

namespace tl = warptune::tile;

template <int Runs>
using Stretch = tl::Tile<TYPE, 1, 256 * Runs, tl::Layout<tl::Warp, 8, 1, 32, 1>>;

template <class Loaded, unsigned How = tl::plain_access>
__device__ __forceinline__ Loaded stretch_of(const TYPE* line, int length, int first) {
  return tl::load<Loaded, tl::in_whole_runs | How>(tl::View(line, length).from(0, first));
}

/// `blockIdx.y` is a pick.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_pick_gate_up(const TYPE* gate_up, const TYPE* x, TYPE* hidden, const int* picks, int top_k, int width,
                     int inner, int64_t x_stride) {
  using Loaded = Stretch<4>;
  const auto line = static_cast<int>((blockIdx.x * NUM_WARPS) + (threadIdx.x / 32));
  tl::follow_last_kernel();
  if (line >= inner) return;
  const TYPE* const gate = gate_up + (((int64_t{2} * picks[blockIdx.y] * inner) + line) * width);
  float gates = 0;
  float ups = 0;
#pragma unroll 1
  for (int first = 0; first < width; first += Loaded::columns) {
    const auto of_gate = stretch_of<Loaded, tl::streaming>(gate, width, first);
    const auto of_up = stretch_of<Loaded, tl::streaming>(gate + (int64_t{inner} * width), width, first);
    const auto values =
        tl::cast<float>(stretch_of<Loaded>(x + (blockIdx.y / top_k * x_stride), width, first));
    gates += tl::total_sum(values * of_gate);
    ups += tl::total_sum(values * of_up);
  }
  if (tl::lane_index() == 0)
    hidden[(int64_t{blockIdx.y} * inner) + line] = TYPE(activations::ACTIVATION(gates) * ups);
}

/// `blockIdx.y` is a token.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_pick_down(const TYPE* down, const TYPE* hidden, const int* picks, const float* shares, TYPE* y,
                  int top_k, int width, int inner, int64_t y_stride) {
  using Loaded = Stretch<1>;
  constexpr int at_once = 8;
  const auto column = static_cast<int>((blockIdx.x * NUM_WARPS) + (threadIdx.x / 32));
  const auto first_pick = static_cast<int>(blockIdx.y * top_k);
  const auto line_of = [&](int pick) {
    return down + (((int64_t{picks[pick]} * width) + min(column, width - 1)) * inner);
  };
#ifndef WARPTUNE_CPU
  // The first product has waited for the picks, so these weights can come while it ends.
  const int pieces = tl::cdiv(min(inner, 2048), 64);
  for (auto piece = static_cast<int>(tl::lane_index()); piece < top_k * pieces; piece += 32)
    asm volatile(
        "prefetch.global.L2 [%0];" ::"l"(line_of(first_pick + (piece / pieces)) + (piece % pieces * 64)));
#endif
  tl::follow_last_kernel();
  Loaded::Of<float> sums{};
#pragma unroll 1
  for (int done = 0; done < top_k; done += at_once) {
#pragma unroll 1
    for (int first = 0; first < inner; first += Loaded::columns) {
      Loaded weights[at_once];
      Loaded values[at_once];
      float factors[at_once];
#pragma unroll
      for (int turn = 0; turn < at_once; ++turn) {
        const int pick = first_pick + min(done + turn, top_k - 1);
        const int length = done + turn < top_k ? inner : 0;
        weights[turn] = stretch_of<Loaded>(line_of(pick), length, first);
        values[turn] = stretch_of<Loaded>(hidden + (int64_t{pick} * inner), length, first);
        factors[turn] = shares[pick];
      }
#pragma unroll
      for (int turn = 0; turn < at_once; ++turn) sums += values[turn] * factors[turn] * weights[turn];
    }
  }
  const float total = tl::total_sum(sums);
  if (tl::lane_index() == 0 && column < width) y[(blockIdx.y * y_stride) + column] = TYPE(total);
}

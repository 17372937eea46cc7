#pragma once

// Two products of groups, and the weighted sum in the order of the picks.

#include "../grouped/plain_weights.cuh"
#include "../grouped/product.cuh"

#define MAPS_ROWS (HOPPER && DOWN_BM >= 128)

#if HOPPER
#define WEIGHTS_PARAMETERS(name) const __grid_constant__ PlainWeights::Source name##_map
#define WEIGHTS(name, lines, depth) \
  PlainWeights {                    \
    {                               \
      name##_map                    \
    }                               \
  }
#else
#define WEIGHTS_PARAMETERS(name) const TYPE* name
#define WEIGHTS(name, lines, depth)         \
  PlainWeights {                            \
    {                                       \
      name, int64_t{lines} * (depth), depth \
    }                                       \
  }
#endif

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    moe_gate_up(WEIGHTS_PARAMETERS(gate_up), const TYPE* x, TYPE* hidden, const int* sizes, const int* gather,
                unsigned* queues, int tokens, int top_k, int experts, int width, int inner,
                int64_t x_stride) {
  const Problem problem{.a = x,
                        .a_stride = static_cast<int>(2 * x_stride),
                        .a_rows = tokens,
                        .c = hidden,
                        .c_stride = inner,
                        .M = tokens * top_k,
                        .N = 2 * inner,
                        .K = width,
                        .groups = experts,
                        .sizes = sizes,
                        .gather = gather};
  run_product<Form<PlainWeights, BM, TEAMS, 2, 1, true, activations::ACTIVATION>>(
      problem, WEIGHTS(gate_up, 2 * inner, width), queues);
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1) moe_down(
#if MAPS_ROWS
    const __grid_constant__ CUtensorMap hidden_map,
#endif
    WEIGHTS_PARAMETERS(down), const TYPE* hidden, TYPE* products, const int* sizes, const int* scatter,
    unsigned* queues, int tokens, int top_k, int experts, int width, int inner) {
  const Problem problem{.a = hidden,
                        .a_stride = 2 * inner,
                        .a_rows = tokens * top_k,
                        .c = products,
                        .c_stride = width,
                        .M = tokens * top_k,
                        .N = width,
                        .K = inner,
                        .groups = experts,
                        .sizes = sizes,
                        .scatter = scatter,
#if MAPS_ROWS
                        .a_map = &hidden_map
#endif
  };
  run_product<Form<PlainWeights, DOWN_BM, TEAMS, DOWN_SLABS, 1, false, activations::none, MAPS_ROWS>>(
      problem, WEIGHTS(down, width, inner), queues + 1);
}

/// A block takes 1,024 columns of a token.
__global__ void __launch_bounds__(32 * NUM_WARPS)
    moe_combine(const TYPE* products, const float* shares, TYPE* y, int top_k, int width, int64_t y_stride) {
  using Row = tl::Tile<TYPE, 1, 256 * NUM_WARPS>;
  constexpr int at_once = 8;
  const int64_t token = blockIdx.x;
  const auto left = static_cast<int>(blockIdx.y * Row::columns);
  const tl::View own(products + (token * top_k * width), top_k, width);
  tl::follow_last_kernel();
  Row::Of<float> sums{};
#pragma unroll 1
  for (int first = 0; first < top_k; first += at_once) {
    Row rows[at_once];
    float factors[at_once];
#pragma unroll
    for (int turn = 0; turn < at_once; ++turn) {
      rows[turn] = tl::load<Row, tl::in_whole_runs | tl::streaming>(own.from(first + turn, left));
      factors[turn] = first + turn < top_k ? shares[(token * top_k) + first + turn] : 0;
    }
#pragma unroll
    for (int turn = 0; turn < at_once; ++turn) sums += rows[turn] * factors[turn];
  }
  tl::store<tl::in_whole_runs>(tl::View(y + (token * y_stride), width).from(0, left), sums);
}

#pragma once

// A projection of a few rows, whose time goes into reading the weights. A block takes ROWS rows of x and BN
// lines of the weights, and its threads divide K. Blocks are small, so the next launch's first ones start
// beside this one's last. With constant weights, they fill their registers meanwhile.

#include <warptune/tile.cuh>

#include "projection_operands.cuh"

namespace tl = warptune::tile;

__device__ __forceinline__ float value_in(const uint4& run, int index) {
  return tl::detail::half_of<TYPE>((&run.x)[index / 2], index % 2 != 0);
}

/// Lane i gets the warp's sum of value i % Count. Lanes swap half of what they have left in each round, which
/// takes far fewer shuffles than summing each value apart.
template <int Count>
__device__ __forceinline__ float sum_over_lanes(float (&values)[Count]) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const bool is_odd = (tl::lane_index() & distance) != 0;
    if (distance >= Count) values[0] += __shfl_xor_sync(~0U, values[0], distance);
#pragma unroll
    for (int index = 0; index < Count / 2; ++index) {
      if (index >= Count / (2 * distance)) continue;
      const float even = values[2 * index];
      const float odd = values[(2 * index) + 1];
      values[index] = (is_odd ? odd : even) + __shfl_xor_sync(~0U, is_odd ? even : odd, distance);
    }
  }
  return values[0];
}

/// The blocks that share their weights are neighbours.
__device__ __forceinline__ tl::Position block_position(int rows) {
  const unsigned groups = ROWS < 4 ? 1 : tl::cdiv(rows, ROWS);
  return {.row = blockIdx.x % groups, .column = blockIdx.x / groups};
}

/// `line_of(index)` gives the block's lines. Instructions are nearly as scarce as bandwidth, so no line is
/// masked: all must exist.
template <class LineOf>
class Projection {
 public:
  /// Starts the first loads, and follows the last kernel.
  __device__ __forceinline__ Projection(const Operands& operands, int top, LineOf line_of)
      : in_(operands), top_(top), line_of_(line_of) {
    if (!in_.constant_weights) tl::follow_last_kernel();
    if (first_ < in_.K) fetch();
    if (in_.constant_weights) tl::follow_last_kernel();
  }

  __device__ __forceinline__ void multiply() {
    float sums[ROWS * BN] = {};
    float squares[ROWS] = {};
#pragma unroll 1
    while (first_ < in_.K) {
#pragma unroll
      for (int run = 0; run < RUNS; ++run) add_run(sums, squares, run);
      first_ += RUNS * runs_apart;
      if (first_ < in_.K) fetch();
    }
    totals().sums[tl::lane_index()][threadIdx.x / 32] = sum_over_lanes(sums);
    if (NORMED) totals().squares[tl::lane_index()][threadIdx.x / 32] = sum_over_lanes(squares);
    __syncthreads();
  }

  /// Afterwards, any thread can ask for any.
  [[nodiscard]] __device__ __forceinline__ float value(int row, int index) const {
    const float factor =
        NORMED ? rsqrtf((total(totals().squares[row]) / static_cast<float>(in_.K)) + in_.epsilon) : 1;
    return (factor * total(totals().sums[(row * BN) + index])) +
           (in_.bias != nullptr ? float(in_.bias[line_of_(index)]) : 0);
  }

 private:
  static constexpr int runs_apart = 256 * NUM_WARPS;

  struct Totals {
    float sums[32][NUM_WARPS];
    float squares[32][NUM_WARPS];
  };

  __device__ __forceinline__ static Totals& totals() {
    __shared__ Totals of_warps;
    return of_warps;
  }

  __device__ __forceinline__ static float total(const float (&of_warps)[NUM_WARPS]) {
    float sum = 0;
#pragma unroll
    for (const float each : of_warps) sum += each;
    return sum;
  }

  __device__ __forceinline__ const uint4* run_of(const TYPE* line, int run) const {
    return reinterpret_cast<const uint4*>(line + first_ + (run * runs_apart));
  }

  __device__ __forceinline__ void fetch() {
    const auto stride = static_cast<int>(in_.weight_stride / 8);
#pragma unroll
    for (int run = 0; run < RUNS; ++run) {
#pragma unroll
      for (int index = 0; index < BN; ++index)
        weights_[run][index] = __ldcs(run_of(in_.weight, run) + (int64_t{line_of_(index)} * stride));
      if (NORMED) gains_[run] = *run_of(in_.norm, run);
    }
  }

  __device__ __forceinline__ void add_run(float (&sums)[ROWS * BN], float (&squares)[ROWS], int run) const {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      const uint4 inputs = *run_of(in_.x + (min(top_ + row, in_.rows - 1) * in_.x_stride), run);
#pragma unroll
      for (int place = 0; place < 8; ++place) {
        const float input = value_in(inputs, place);
        const float gained = NORMED ? input * value_in(gains_[run], place) : input;
        squares[row] += input * input;
#pragma unroll
        for (int index = 0; index < BN; ++index)
          sums[(row * BN) + index] += gained * value_in(weights_[run][index], place);
      }
    }
  }

  Operands in_;
  int top_;
  LineOf line_of_;
  int first_ = static_cast<int>(8 * threadIdx.x);
  uint4 weights_[RUNS][BN];
  uint4 gains_[RUNS];
};

#if __CUDA_ARCH__ == 900 && ROWS == 1
/// Left to itself, the assembler either spills or takes so many that fewer blocks fit.
constexpr int projection_registers = (4 * RUNS * (BN + 1 + NORMED)) + (3 * BN) + 24;
#else
constexpr int projection_registers = 255;
#endif

// A projection of a few rows, whose time goes into reading the weights. A block takes BN rows of those, and
// its threads divide K. Blocks are small, so the next launch's first ones start beside this one's last, and
// fetch their weights meanwhile.

#include <warptune/tile.cuh>

#include "../activations.cuh"

namespace tl = warptune::tile;

constexpr int parts = 1 + GATED;
constexpr int outputs = BN / parts;
constexpr int depth = 256 * NUM_WARPS;
/// Of each row, before the last kernel has ended. More would hold that one's own loads up.
constexpr int ahead = 1024;

template <int Rows>
using Slab = tl::Tile<TYPE, Rows, depth, tl::Layout<tl::Block, 8, 1, 32, NUM_WARPS>>;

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

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gemv(const TYPE* x, const TYPE* weight, TYPE* y, const TYPE* norm, const TYPE* bias, const TYPE* addend,
         int rows, int N, int K, int64_t x_stride, int64_t weight_stride, int64_t y_stride,
         int64_t addend_stride, float epsilon) {
  const int columns = N / parts;
  const unsigned groups = tl::cdiv(rows, ROWS);
  const int top = static_cast<int>(blockIdx.x % groups) * ROWS;
  const int left = static_cast<int>(blockIdx.x / groups) * outputs;
  const auto weights_of = [&](int part) {
    return tl::View(weight + (part * columns * weight_stride), columns, K, weight_stride).from(left, 0);
  };
  const int own = static_cast<int>(threadIdx.x % outputs);
  const int line = static_cast<int>(threadIdx.x / outputs);
  if (line < parts && left + own < columns && K > 0)
    tl::prefetch(weights_of(line).line(own), 2 * min(K, ahead));
  tl::follow_last_kernel();

  const bool has_output = line < ROWS && top + line < rows && left + own < columns;
  const float added =
      has_output && addend != nullptr ? float(addend[((top + line) * addend_stride) + left + own]) : 0;
  float sums[ROWS * BN] = {};
  float squares[ROWS] = {};
#pragma unroll 1
  for (int first = 0; first < K; first += depth) {
    Slab<outputs> slabs[parts];
#pragma unroll
    for (int part = 0; part < parts; ++part)
      slabs[part] =
          tl::load<Slab<outputs>, tl::in_whole_runs | tl::streaming>(weights_of(part).from(0, first));
    const auto inputs =
        tl::load<Slab<ROWS>, tl::in_whole_runs>(tl::View(x, rows, K, x_stride).from(top, first));
    const auto gains = tl::load<Slab<1>, tl::in_whole_runs>(tl::View(norm, NORMED ? K : 0).from(0, first), 1);
    Slab<ROWS>::for_each_own([&](int row, int across) {
      const float input = inputs.own(row, across);
      squares[row] += input * input;
#pragma unroll
      for (int index = 0; index < BN; ++index)
        sums[(row * BN) + index] +=
            input * gains.own(0, across) * slabs[index / outputs].own(index % outputs, across);
    });
  }

  __shared__ float sums_of_warps[32][NUM_WARPS];
  __shared__ float squares_of_warps[32][NUM_WARPS];
  sums_of_warps[tl::lane_index()][threadIdx.x / 32] = sum_over_lanes(sums);
  if (NORMED) squares_of_warps[tl::lane_index()][threadIdx.x / 32] = sum_over_lanes(squares);
  __syncthreads();
  if (!has_output) return;
  const auto total = [](const float (&of_warps)[NUM_WARPS]) {
    float sum = 0;
#pragma unroll
    for (const float each : of_warps) sum += each;
    return sum;
  };
  const float factor = NORMED ? rsqrtf((total(squares_of_warps[line]) / static_cast<float>(K)) + epsilon) : 1;
  const auto value_of = [&](int part) {
    return (factor * total(sums_of_warps[(line * BN) + (part * outputs) + own])) +
           (bias != nullptr ? float(bias[(part * columns) + left + own]) : 0);
  };
  y[((top + line) * y_stride) + left + own] =
      TYPE((activations::ACTIVATION(value_of(0)) * (GATED ? value_of(1) : 1)) + added);
}

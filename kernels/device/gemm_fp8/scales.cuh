#pragma once

// Where the scales lie. A_SCALES and B_SCALES say what shares one: a block, a whole row of the stored matrix,
// or all of it.

enum class Sharing { block, row, tensor };

constexpr Sharing a_sharing = Sharing::A_SCALES;
constexpr Sharing b_sharing = Sharing::B_SCALES;

/// In floats. B's blocks count as its rows.
struct ScaleStrides {
  int64_t row;
  int64_t step;
};

__device__ inline ScaleStrides strides_of_a(int64_t rows, int64_t steps) {
  if (a_sharing != Sharing::block) return {a_sharing == Sharing::row ? 1 : 0, 0};
  return TRANSPOSE_A_SCALES ? ScaleStrides{1, rows} : ScaleStrides{steps, 1};
}

/// A scale for each row is applied to the final sums instead.
__device__ inline ScaleStrides strides_of_b(int64_t steps) {
  return b_sharing == Sharing::block ? ScaleStrides{steps, 1} : ScaleStrides{0, 0};
}

#pragma once

#include <warptune/tile.cuh>

#include "epilogue.cuh"

namespace tl = warptune::tile;

template <class Sums>
__device__ __forceinline__ auto load_bias(const Epilogue& epilogue, int64_t column) {
  using Bias = typename Sums::Row::template Of<TYPE>;
  if constexpr (BIAS) return tl::load<Bias>(tl::View(epilogue.bias, epilogue.N).from(0, column));
  return Bias{};
}

/// The tile starts at `row` and `column`.
template <class Sums, class Bias>
__device__ __forceinline__ void apply(const Epilogue& epilogue, Sums& sums, Bias bias, int64_t batch,
                                      int64_t row, int64_t column) {
  if constexpr (BIAS) {
    tl::pin(bias);
    sums += bias;
  }
  if constexpr (Epilogue::changes_values) {
    sums = tl::map(
        [&](float x, int down, int across) { return epilogue(x, batch, row + down, column + across); }, sums,
        tl::row_indices<Sums>(), tl::column_indices<Sums>());
  }
}

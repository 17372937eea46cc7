#pragma once

#include <warptune/tile.cuh>

#include "epilogue.cuh"

namespace tl = warptune::tile;

/// The values of C from `row` and `column` on, given the sums with each part of B. Swapped, all are
/// transposed.
template <bool IsSwapped = false, class Sums>
__device__ __forceinline__ Sums apply(const Epilogue& epilogue, Sums (&parts)[b_parts], int64_t batch,
                                      int64_t row, int64_t column) {
  static_assert(!(SCALED && IsSwapped), "a swapped tile takes no addend");
#pragma unroll
  for (int part = 0; part < b_parts; ++part) {
    if constexpr (SCALED) parts[part] *= epilogue.alpha;
    if constexpr (BIAS) {
      using Bias = tl::detail::Choose<IsSwapped, typename Sums::Column, typename Sums::Row>;
      const TYPE* first = epilogue.bias + (part * epilogue.N) + column;
      const int64_t count = epilogue.N - column;
      parts[part] += tl::load<Bias>(IsSwapped ? tl::View(first, count, 1) : tl::View(first, count));
    }
  }
  if constexpr (SCALED) {
    // An empty view reads as zeros.
    const tl::View addend(epilogue.addend + (batch * epilogue.c_batch_stride),
                          epilogue.adds() ? epilogue.M : 0, epilogue.N, epilogue.ldc);
    parts[0] += tl::load<Sums>(addend.from(row, column)) * epilogue.beta;
  }
  if constexpr (!Epilogue::changes_values) return parts[0];
  return tl::map(
      [&](float x, float up, int down, int across) {
        return epilogue(x, up, batch, row + (IsSwapped ? across : down),
                        column + (IsSwapped ? down : across));
      },
      parts[0], parts[b_parts - 1], tl::row_indices<Sums>(), tl::column_indices<Sums>());
}

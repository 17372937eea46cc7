#pragma once

// Copies of rows that lie anywhere, such as in a KV cache's pages. One lane works out each row's address.

#include "copy.cuh"

namespace warptune::tile {

/// The row, of `Rows`, whose address this thread gives to `copy_rows_async`.
template <int Rows, class Owners = Block>
__device__ __forceinline__ int copied_row() {
  static_assert(Rows % Owners::warps == 0 && Rows <= Owners::threads,
                "copy_rows_async gives each warp as many rows, and at most 32");
  constexpr unsigned each = Rows / Owners::warps;
  return static_cast<int>((Owners::warp() * each) + (lane_index() % each));
}

/// Starts to copy `columns` values of each row, with zeros for the rest and for a row that is null. Rows
/// start and end at multiples of 16 bytes.
template <unsigned How = plain_access, class Owners = Block, InShared Target, class Element>
__device__ __forceinline__ void copy_rows_async(const Target& to, const Element* own_row, int columns) {
  using Part = decltype(to.whole());
  static_assert(detail::is_same<Element, typename Part::element> && !Part::is_transposed,
                "copy_rows_async neither converts nor transposes");
  constexpr int run = 16 / sizeof(Element);
  constexpr int lanes = Part::span / 16;
  constexpr int each = Part::rows / Owners::warps;
  const int left = static_cast<int>(lane_index() % lanes) * run;
#pragma unroll
  for (int first = 0; first < each; first += 32 / lanes) {
    const int row = first + static_cast<int>(lane_index() / lanes);
    const auto* from = reinterpret_cast<const Element*>(
        __shfl_sync(~0U, reinterpret_cast<unsigned long long>(own_row), row));
    if (each % (32 / lanes) != 0 && row >= each) continue;
    const int length = from != nullptr ? columns - left : 0;
    Element* const place = &to.at((Owners::warp() * each) + row, left);
#pragma unroll
    for (int column = 0; column < Part::columns; column += Part::panel_columns) {
      detail::copy_piece<16, Element, How>(place + (Part::offset(0, column) / sizeof(Element)),
                                           from + left + column, column < length ? 16 : 0);
    }
  }
}

}  // namespace warptune::tile

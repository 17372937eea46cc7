#pragma once

// How a block finds its rows, and moves them between memory and tiles. Both versions have one interface.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

#if ROTATE
#include "rotated_access.cuh"
#else

/// Takes rows as they lie, RUN values at a time.
struct RowAccess {
  static constexpr int run = RUN;
  /// From one row of a tile to the next.
  static constexpr int row_step = 1;

  /// The first row of a group of `count`.
  __device__ static int64_t first_row(unsigned group, int count) { return int64_t{group} * count; }
  template <class Element>
  __device__ static tl::View<Element> rows_from(const tl::View<Element>& all, int64_t row) {
    return all.from(row, 0);
  }

  template <class Element>
  __device__ explicit RowAccess(const tl::View<Element>&) {}

  /// The columns that lie in memory in the tile's order, and in whole runs.
  [[nodiscard]] __device__ tl::View<const TYPE> body(const tl::View<const TYPE>& rows) const { return rows; }

  template <class Held, bool IsAlike = true, unsigned How = tl::plain_access>
  [[nodiscard]] __device__ __forceinline__ Held load(const tl::View<const TYPE>& rows, int64_t column,
                                                     float fill) const {
    return tl::load<Held, tl::in_whole_runs | How>(rows.from(0, column), fill);
  }

  template <class Held>
  __device__ __forceinline__ void store(const tl::View<TYPE>& rows, int64_t column, const Held& tile) const {
    tl::store<tl::in_whole_runs>(rows.from(0, column), tile);
  }
};

#endif

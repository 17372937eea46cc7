#pragma once

#include "layout.cuh"

namespace warptune::tile {

/// A matrix in the registers of a team. `Tile<...> zeros{}` starts at zero.
template <class Element, int Rows, int Columns,
          class Placement = Striped<Rows, Columns, widest_run<Element, Columns>>>
struct Tile {
  static_assert(Rows > 0 && Columns > 0, "a Tile has at least one row and one column");

  using element = Element;
  using layout = Placement;
  /// float for the narrow floats, and otherwise the element.
  using Value = detail::Wide<Element>;
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;

  // Tiles that combine with this one at no cost.
  template <class Other>
  using Of = Tile<Other, Rows, Columns, Placement>;
  using Row = Tile<Element, 1, Columns, Placement>;
  using Column = Tile<Element, Rows, 1, Placement>;

  // One thread's part, which the rest of this struct is about. Its indices must be constants once loops are
  // unrolled, or the values leave the registers.
  static constexpr int own_rows = Placement::own_rows(Rows);
  static constexpr int own_columns = Placement::own_columns(Columns);
  static constexpr int run = Columns == 1 ? 1 : Placement::run;
  static_assert(
      own_rows * own_columns * sizeof(Element) <= 1024,
      "a thread's part of this Tile is more than its registers hold; use a smaller tile or more warps");

  /// Two 16-bit floats share a register.
  static constexpr int packing = detail::is_16_bit_float<Element> && run % 2 == 0 ? 2 : 1;
  detail::Choose<packing == 2, uint32_t, Element> values[own_rows][own_columns / packing];

  __device__ static int row(int own_row) { return Rows == 1 ? 0 : Placement::row(own_row); }
  __device__ static int column(int own_column) {
    return Columns == 1 ? 0 : Placement::column(own_column, Columns);
  }

  // Where the threads do not divide the shape, some places are padding.
  __device__ static bool has_row(int own_row) {
    return Rows == 1 || Rows % Placement::band == 0 || row(own_row) < Rows;
  }
  __device__ static bool has_column(int own_column) {
    return Columns == 1 || own_columns * Placement::lanes_across * Placement::warps_across == Columns ||
           column(own_column) < Columns;
  }
  /// False in the threads whose part is a copy of another's.
  __device__ static bool is_original() {
    return (Rows != 1 || (Placement::lane_down() | Placement::warp_down()) == 0) &&
           (Columns != 1 || (Placement::lane_across() | Placement::warp_across()) == 0);
  }

  /// An axis of length 1 takes any index.
  [[nodiscard]] __device__ __forceinline__ Value own(int own_row, int own_column) const {
    const auto& stored = values[Rows == 1 ? 0 : own_row][Columns == 1 ? 0 : own_column / packing];
    if constexpr (packing == 2) {
      return detail::half_of<Element>(stored, own_column % 2 != 0);
    } else {
      return detail::convert<Value>(stored);
    }
  }

  /// Calls `visit(own_row, own_column)` for each place that is not padding.
  template <class Visit>
  __device__ __forceinline__ static void for_each_own(Visit visit) {
#pragma unroll
    for (int down = 0; down < own_rows; ++down) {
#pragma unroll
      for (int across = 0; across < own_columns; ++across) {
        if (has_row(down) && has_column(across)) visit(down, across);
      }
    }
  }

  /// The tile whose values are `make(own_row, own_column)`.
  template <class Make>
  __device__ __forceinline__ static Tile from_own(Make make) {
    Tile result;
#pragma unroll
    for (int down = 0; down < own_rows; ++down) {
#pragma unroll
      for (int across = 0; across < own_columns; across += packing) {
        if constexpr (packing == 2) {
          result.values[down][across / 2] = detail::round_pair<Element>(
              detail::convert<float>(make(down, across)), detail::convert<float>(make(down, across + 1)));
        } else {
          result.values[down][across] = detail::convert<Element>(make(down, across));
        }
      }
    }
    return result;
  }
};

/// The sums of a `dot`.
template <int Rows, int Columns, class Owners = Block>
using Accumulator = Tile<float, Rows, Columns, Fragments<Rows, Owners>>;

template <class>
inline constexpr bool is_tile = false;
template <class Element, int Rows, int Columns, class Placement>
inline constexpr bool is_tile<Tile<Element, Rows, Columns, Placement>> = true;

template <class Type>
concept AnyTile = is_tile<Type>;

template <AnyTile Result>
__device__ __forceinline__ Result full(typename Result::Value value) {
  return Result::from_own([&](int, int) { return value; });
}

/// A column of the row numbers of a tile.
template <AnyTile Like>
__device__ __forceinline__ auto row_indices() {
  return Like::Column::template Of<int>::from_own([](int down, int) { return Like::row(down); });
}

/// A row of the column numbers of a tile.
template <AnyTile Like>
__device__ __forceinline__ auto column_indices() {
  return Like::Row::template Of<int>::from_own([](int, int across) { return Like::column(across); });
}

/// Keeps the compiler from moving work on a tile past this point, which could cost registers. It makes no
/// code.
template <AnyTile Held>
__device__ __forceinline__ void pin([[maybe_unused]] Held& tile) {
#ifndef WARPTUNE_CPU
#pragma unroll
  for (auto& row : tile.values) {
#pragma unroll
    for (auto& value : row) {
      if constexpr (Held::packing == 2) {
        asm volatile("" : "+r"(value));
      } else if constexpr (detail::is_same<typename Held::element, float>) {
        asm volatile("" : "+f"(value));
      }
    }
  }
#endif
}

/// Floats round to the nearest.
template <class Element, AnyTile From>
__device__ __forceinline__ auto cast(const From& tile) {
  if constexpr (detail::is_same<Element, typename From::element>) {
    return tile;
  } else {
    return From::template Of<Element>::from_own([&](int down, int across) { return tile.own(down, across); });
  }
}

}  // namespace warptune::tile

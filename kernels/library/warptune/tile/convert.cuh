#pragma once

// Moves a tile's values between the threads of its team, through at most 9 kB of static shared memory at a
// time.

#include "registers.cuh"

namespace warptune::tile {
namespace detail {

/// The team's own `Bytes`. Sizes are rounded up, so that a kernel's exchanges share a few arrays.
template <class Owners, int Bytes>
__device__ __forceinline__ unsigned char* exchange_memory() {
  __shared__ __align__(16) unsigned char bytes[Owners::count][Bytes + most(Bytes / 16, 16)];
  return bytes[Owners::index()];
}

/// `place(row, column)` is where a value of `source` goes in the result, counted row by row, or -1.
template <AnyTile Result, AnyTile Source, class Place>
__device__ __forceinline__ Result relocate(const Source& source, Place place) {
  using Element = typename Source::element;
  using Owners = typename Source::layout::team;
  static_assert(is_same<Owners, typename Result::layout::team>, "these tiles belong to different teams");
  constexpr int count = Result::rows * Result::columns;
  constexpr int bytes = least(power_above(count * sizeof(Element)), 8192 / power_above(Owners::count));
  constexpr unsigned window = bytes / sizeof(Element);
  auto* const slots = reinterpret_cast<Element*>(exchange_memory<Owners, bytes>());
  // The skew spreads a column over the banks.
  const auto slot = [&](unsigned index) -> Element& { return slots[index + (index / 32)]; };
  Element own[Result::own_rows][Result::own_columns] = {};
#pragma unroll 1
  for (int first = 0; first < count; first += window) {
    Owners::sync();
    Source::for_each_own([&](int down, int across) {
      const unsigned index = place(Source::row(down), Source::column(across)) - first;
      if (index < window && Source::is_original()) slot(index) = convert<Element>(source.own(down, across));
    });
    Owners::sync();
    Result::for_each_own([&](int down, int across) {
      const unsigned index = (Result::row(down) * Result::columns) + Result::column(across) - first;
      if (index < window) own[down][across] = slot(index);
    });
  }
  return Result::from_own([&](int down, int across) { return own[down][across]; });
}

/// In the layout that suits loads and stores.
template <AnyTile Like, int Rows, int Columns>
using Reshaped =
    Tile<typename Like::element, Rows, Columns,
         Striped<Rows, Columns, widest_run<typename Like::element, Columns>, typename Like::layout::team>>;

}  // namespace detail

/// The same values in another tile's layout and element.
template <AnyTile Result, AnyTile From>
__device__ __forceinline__ Result convert(const From& tile) {
  static_assert(Result::rows == From::rows && Result::columns == From::columns,
                "convert keeps a tile's shape; transpose or part changes it");
  if constexpr (detail::is_same<typename Result::layout, typename From::layout>) {
    return cast<typename Result::element>(tile);
  } else {
    return detail::relocate<Result>(cast<typename Result::element>(tile),
                                    [](int row, int column) { return (row * From::columns) + column; });
  }
}

template <AnyTile From>
__device__ __forceinline__ auto transpose(const From& tile) {
  return detail::relocate<detail::Reshaped<From, From::columns, From::rows>>(
      tile, [](int row, int column) { return (column * From::rows) + row; });
}

/// `row` and `column` are multiples of `Rows` and `Columns`, and the same in all threads. If each thread
/// holds its share of the part already, no value moves, and the layout stays.
template <int Rows, int Columns, AnyTile From>
__device__ __forceinline__ auto part(const From& tile, int row, int column) {
  static_assert(Rows > 0 && Columns > 0 && From::rows % Rows == 0 && From::columns % Columns == 0,
                "a part's shape must divide the tile's");
  using Placement = typename From::layout;
  constexpr int stretch = Placement::run * Placement::lanes_across;
  if constexpr ((Rows == From::rows || (Rows > 1 && Rows % Placement::band == 0)) &&
                (Columns == From::columns ||
                 (Columns > 1 && Placement::warps_across == 1 && Columns % stretch == 0))) {
    using Result = Tile<typename From::element, Rows, Columns, Placement>;
    Result result{};
#pragma unroll
    for (int index = 0; index < From::rows / Rows * (From::columns / Columns); ++index) {
      const int above = index / (From::columns / Columns);
      const int before = index % (From::columns / Columns);
      if (row != above * Rows || column != before * Columns) continue;
      result = Result::from_own([&](int down, int across) {
        return tile.own((above * Result::own_rows) + down, (before * Result::own_columns) + across);
      });
    }
    return result;
  } else {
    return detail::relocate<detail::Reshaped<From, Rows, Columns>>(tile, [&](int at_row, int at_column) {
      const unsigned down = at_row - row;
      const unsigned across = at_column - column;
      return down < Rows && across < Columns ? static_cast<int>((down * Columns) + across) : -1;
    });
  }
}

}  // namespace warptune::tile

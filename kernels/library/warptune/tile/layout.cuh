#pragma once

#include "team.cuh"

namespace warptune::tile {

/// Says which thread holds which value of a tile, whatever its shape. Warps form a grid with `WarpsAcross`
/// columns, and a warp's lanes one with `LanesAcross`. Each warp has its own stretch of the tile's columns,
/// which its lanes take in runs of `Run`. Warps take the rows in turn, `Depth` for each lane at a time.
template <class Owners, int Run, int Depth, int LanesAcross, int WarpsAcross>
struct Layout {
  using team = Owners;
  static constexpr int run = Run;
  static constexpr int lanes_across = LanesAcross;
  static constexpr int lanes_down = 32 / LanesAcross;
  static constexpr int warps_across = WarpsAcross;
  static constexpr int warps_down = Owners::warps / WarpsAcross;
  /// The rows that the warps take in one turn.
  static constexpr int band = warps_down * lanes_down * Depth;
  /// It is what the tensor cores use.
  static constexpr bool is_fragments = Run == 2 && Depth == 2 && LanesAcross == 4;

  __device__ static unsigned lane_across() { return lane_index() % lanes_across; }
  __device__ static unsigned lane_down() { return lane_index() / lanes_across; }
  __device__ static unsigned warp_across() { return Owners::warp() / warps_down; }
  __device__ static unsigned warp_down() { return Owners::warp() % warps_down; }

  // Every thread holds an axis of length 1.
  static constexpr int own_rows(int rows) { return rows == 1 ? 1 : Depth * cdiv(rows, band); }
  static constexpr int own_columns(int columns) {
    return columns == 1 ? 1 : Run * cdiv(columns, Run * lanes_across * warps_across);
  }

  __device__ static int row(int own_row) {
    return static_cast<int>((warp_down() * lanes_down * Depth) + lane_down()) + rows_past_first(own_row);
  }
  static constexpr int rows_past_first(int own_row) {
    return (own_row / Depth * band) + (own_row % Depth * lanes_down);
  }
  __device__ static int column(int own_column, int columns) {
    return static_cast<int>((warp_across() * lanes_across * own_columns(columns)) + (lane_across() * Run)) +
           (own_column / Run * lanes_across * Run) + (own_column % Run);
  }
};

namespace detail {

/// As `block_warps` does, it waits for `Later`.
template <class Owners, int Later>
inline constexpr int warps_of = Owners::warps;

/// As few lanes as still cover 128 bytes, since that makes a row cheap to reduce; more if rows are few.
constexpr int striped_lanes(int rows, int runs, int warps) {
  return least(least(32, power_above(runs)), most(8, power_above(cdiv(32 * warps, rows))));
}

constexpr int striped_warps(int rows, int runs, int warps) {
  int across = 1;
  while (runs > 32 && (warps % across != 0 || warps / across > rows)) ++across;
  return across;
}

constexpr int fragment_warps(int rows, int warps) {
  int down = warps;
  while (down > 1 && (warps % down != 0 || rows % (16 * down) != 0)) --down;
  return warps / down;
}

}  // namespace detail

/// Neighbouring threads hold neighbouring runs of `Run` values, which suits loads and stores.
template <int Rows, int Columns, int Run, class Owners = Block>
using Striped =
    Layout<Owners, Run, 1, detail::striped_lanes(Rows, cdiv(Columns, Run), detail::warps_of<Owners, Rows>),
           detail::striped_warps(Rows, cdiv(Columns, Run), detail::warps_of<Owners, Rows>)>;

/// As the tensor cores leave their sums. Warps share the columns only if there are fewer than 16 rows each.
template <int Rows, class Owners = Block>
using Fragments = Layout<Owners, 2, 2, 4, detail::fragment_warps(Rows, detail::warps_of<Owners, Rows>)>;

/// The longest run that one instruction can load.
template <class Element, int Columns>
inline constexpr int widest_run =
    detail::most(1, detail::least(detail::power_dividing(Columns),
                                  16 / detail::power_above(static_cast<int>(sizeof(Element)))));

}  // namespace warptune::tile

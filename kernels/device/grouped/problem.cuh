#pragma once

// Rows in groups, each group with weights of its own. Every index that comes from the device's memory is
// checked here, so no other code has to doubt one.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

struct Problem {
  /// Its stride counts bytes.
  const void* a;
  int a_stride;
  int a_rows;
  TYPE* c;
  int64_t c_stride;
  int M;
  int N;
  int K;
  int groups;
  /// With none, the one group has all rows.
  const int* sizes;
  const int* gather = nullptr;
  const int* scatter = nullptr;
  const TYPE* bias = nullptr;
  /// For a depth that is split: each slice's M x N sums.
  float* partials = nullptr;
  /// A tensor map of a, for a Form that `maps_rows`.
  const void* a_map = nullptr;

  /// Not yet cut to the rows that the groups before it leave.
  [[nodiscard]] __device__ unsigned size_of(int group) const {
    if (group >= groups) return 0;
    return sizes != nullptr ? min(max(sizes[group], 0), M) : M;
  }

  /// The row of a that is multiplied, or -1 for zeros.
  [[nodiscard]] __device__ int source_of(int row) const {
    const int source = gather != nullptr ? gather[row] : row;
    return source < a_rows ? max(source, -1) : -1;
  }

  /// Not checked yet, so that the load need not be waited for.
  [[nodiscard]] __device__ int target_of(int row) const { return scatter != nullptr ? scatter[row] : row; }
  [[nodiscard]] __device__ TYPE* row_of_c(int target) const {
    return target >= 0 && target < M ? c + (target * c_stride) : nullptr;
  }

  [[nodiscard]] __device__ float bias_of(int group, int line) const {
    return bias != nullptr && line < N ? float(bias[(int64_t{group} * N) + line]) : 0;
  }
};

/// A block's piece of work: some rows of one group, some columns, and a slice of the depth.
struct Tile {
  int group;
  int first_row;
  /// 0 once there is no more work.
  int rows;
  int left;
  int slice;
  int first_step;
  int steps;
};

/// How a kernel multiplies. The weights are the left operand, in slabs of 64 lines, and a tile's rows are the
/// sums' columns. Their number can then follow a group's size closely, and the weights may come from
/// registers. Each of `Teams` warp groups has `Slabs` slabs; with a gate, one from each half of the lines.
template <class Format, int Height, int Teams, int Slabs, int Split, bool Gated, float (*Activate)(float),
          bool MapsRows = false>
struct Form {
  static_assert(Height % 16 == 0 && (!Gated || Slabs == 2));

  using Weights = Format;
  static constexpr int height = Height;
  static constexpr int teams = Teams;
  static constexpr int slabs = Slabs;
  static constexpr int split = Split;
  static constexpr int parts = Gated ? 2 : 1;
  /// TMA loads the rows too, which must then be in order.
  static constexpr bool maps_rows = MapsRows;
  /// The threads that copy what TMA does not load. One warp is enough for scales, and disturbs the others
  /// less.
  static constexpr int copiers = MapsRows ? 32 : 128;
  /// See hopper_upright.cuh.
  static constexpr bool is_upright =
      sizeof(typename Format::Input) == 1 && Height == 128 && Teams == 2 && Split == 1;
  /// Of a tile of c.
  static constexpr int width = 64 * Teams * Slabs / parts;

  __device__ static int columns(const Problem& problem) { return problem.N / parts; }

  /// `slab` counts those of all teams.
  __device__ static int column_of(const Tile& tile, int slab) { return tile.left + (slab / parts * 64); }
  __device__ static int line_of(const Problem& problem, const Tile& tile, int slab) {
    return (slab % parts * columns(problem)) + column_of(tile, slab);
  }

  /// From the sums of the first half of the lines and of the last, which without a gate are the same.
  __device__ static float finish(float first, float last) { return Activate(first) * (Gated ? last : 1); }
};

#pragma once

#include "problem.cuh"

/// Numbers the tiles of all groups. Each warp works this out for itself, 128 groups at a time.
template <class Form>
class Schedule {
  using Groups = tl::Tile<unsigned, 1, 128, tl::Layout<tl::Warp, 4, 1, 32, 1>>;

 public:
  __device__ explicit Schedule(const Problem& problem)
      : problem_(problem), across_(tl::cdiv(Form::columns(problem), Form::width)) {}

  /// A later call must not ask for an earlier tile.
  __device__ __forceinline__ Tile find(unsigned index) {
    const unsigned slice = index % Form::split;
    index /= Form::split;
    if (problem_.sizes == nullptr) {
      return index < tiles_of(problem_.M) ? tile_of(0, 0, problem_.M, index, slice) : Tile{};
    }
    const auto all_rows = static_cast<unsigned>(problem_.M);
#pragma unroll 1
    for (; first_group_ < problem_.groups; first_group_ += Groups::columns) {
      const auto groups = tl::column_indices<Groups>() + first_group_;
      const Groups sizes = tl::map([&](int group) { return problem_.size_of(group); }, groups);
      const Groups ends = tl::row_cumsum(sizes) + rows_before_;
      const Groups starts = tl::minimum(ends - sizes, all_rows);
      const Groups rows = tl::minimum(ends, all_rows) - starts;
      const Groups tiles = tl::map([&](unsigned each) { return tiles_of(each); }, rows);
      const Groups tiles_before = tl::row_cumsum(tiles) - tiles + tiles_before_;
      const auto is_found = index - tiles_before < tiles;
      const auto found = [&](const auto& values) {
        return __shfl_sync(~0U, tl::total_sum(tl::where(is_found, values, 0U)), 0);
      };
      if (const unsigned count = found(rows); count != 0)
        return tile_of(found(tl::cast<unsigned>(groups)), found(starts), count, index - found(tiles_before),
                       slice);
      rows_before_ += tl::total_sum(rows);
      tiles_before_ += tl::total_sum(tiles);
    }
    return {};
  }

 private:
  [[nodiscard]] __device__ unsigned tiles_of(unsigned rows) const {
    return tl::cdiv(rows, Form::height) * across_;
  }

  /// A group's tiles are about equally high, since a low one is bound by its weights. Upright ones have one
  /// height.
  [[nodiscard]] __device__ __forceinline__ Tile tile_of(unsigned group, unsigned first_row, unsigned rows,
                                                        unsigned index, unsigned slice) const {
    const unsigned down = tl::cdiv(rows, Form::height);
    const tl::Position at = tl::banded(index, down, across_, 2048 / Form::height);
    const unsigned units = tl::cdiv(rows, 16);
    const auto top_of = [&](unsigned row) {
      return min(
          Form::is_upright ? row * Form::height : 16 * ((row * (units / down)) + min(row, units % down)),
          rows);
    };
    const unsigned steps = tl::cdiv(problem_.K, Form::Weights::depth);
    const unsigned first_step = steps * slice / Form::split;
    return {.group = static_cast<int>(group),
            .first_row = static_cast<int>(first_row + top_of(at.row)),
            .rows = static_cast<int>(top_of(at.row + 1) - top_of(at.row)),
            .left = static_cast<int>(at.column * Form::width),
            .slice = static_cast<int>(slice),
            .first_step = static_cast<int>(first_step),
            .steps = static_cast<int>((steps * (slice + 1) / Form::split) - first_step)};
  }

  const Problem& problem_;
  unsigned across_;
  int first_group_ = 0;
  unsigned rows_before_ = 0;
  unsigned tiles_before_ = 0;
};

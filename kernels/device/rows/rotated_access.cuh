#pragma once

#include "runs.cuh"

/// Moves misaligned rows 16 bytes at a time, by rotating them: a tile's column 0 is a value that is aligned
/// in memory, and the head before that comes after the row's end. Only the edge, which is the tail and then
/// the head, moves in single values. The order of a row's sums thus depends on its address.
class RowAccess {
 public:
  static constexpr int run = 16 / sizeof(TYPE);
  /// Rows this far apart have the same head, whatever their stride.
  static constexpr int row_step = ROWS == 1 ? 1 : 16;

  __device__ static int64_t first_row(unsigned group, int count) {
    return (int64_t{group / row_step} * row_step * count) + (group % row_step);
  }
  template <class Element>
  __device__ static tl::View<Element> rows_from(const tl::View<Element>& all, int64_t row) {
    return {all.line(row), tl::cdiv(all.rows - row, row_step), all.columns, all.stride * row_step};
  }

  /// Aligns the body in these rows. Head and tail have at least a run each, so that in memory that is aligned
  /// otherwise, the words around the body are still within the row.
  template <class Element>
  __device__ explicit RowAccess(const tl::View<Element>& rows)
      : head_(run +
              static_cast<int>(-reinterpret_cast<uintptr_t>(rows.data + run) % boundary / sizeof(TYPE))),
        body_(max(rows.columns - head_ - run, int64_t{0}) / run * run) {
    if (body_ == 0) head_ = 0;
  }

  [[nodiscard]] __device__ tl::View<const TYPE> body(const tl::View<const TYPE>& rows) const {
    return {rows.data + head_, rows.rows, min(body_, rows.columns), rows.stride};
  }

  /// `IsAlike` promises that these rows are misaligned as the constructor's are.
  template <class Held, bool IsAlike = true, unsigned How = tl::plain_access>
  [[nodiscard]] __device__ __forceinline__ Held load(const tl::View<const TYPE>& rows, int64_t column,
                                                     float fill) const {
    const auto inside = body(rows).from(0, column);
    Held tile =
        IsAlike ? tl::load<Held, tl::in_whole_runs | How>(inside, fill) : load_shifted<Held>(inside, fill);
    for_own_edge<Held>(rows, column, [&](int down, int own_run, int64_t first) {
      const uint4 word = load_edge(rows.from(Held::row(down), 0), first, fill);
#pragma unroll
      for (int index = 0; index < Held::own_columns / run; ++index)
        set_run(tile, down, index, choose(index == own_run, word, run_of(tile, down, index)));
    });
    return tile;
  }

  template <class Held>
  __device__ __forceinline__ void store(const tl::View<TYPE>& rows, int64_t column, const Held& given) const {
    const auto tile = tl::cast<TYPE>(given);
    tl::store<tl::in_whole_runs>(tl::View(rows.data + head_, rows.rows, body_, rows.stride).from(0, column),
                                 tile);
    if (!Held::is_original()) return;
    for_own_edge<Held>(rows, column, [&](int down, int own_run, int64_t first) {
      uint4 word{};
#pragma unroll
      for (int index = 0; index < Held::own_columns / run; ++index)
        word = choose(index == own_run, run_of(tile, down, index), word);
      store_edge(rows.from(Held::row(down), 0), first, word);
    });
  }

  /// Copies the part of the edge that a tile at `column` has, to where the same thread will load it.
  template <class Held>
  __device__ __forceinline__ void copy_edge(const tl::View<TYPE>& to, const tl::View<const TYPE>& rows,
                                            int64_t column, float fill) const {
    for_own_edge<Held>(rows, column, [&](int down, int, int64_t first) {
      *reinterpret_cast<uint4*>(to.from(Held::row(down), first - column).data) =
          load_edge(rows.from(Held::row(down), 0), first, fill);
    });
  }

 private:
  /// A cache line, or a sector where a tile has few lanes for a row: a thread must not get two runs of an
  /// edge.
  static constexpr unsigned boundary = ROWS == 1 ? 128 : 32;

  /// If the thread has a run of the edge, calls `visit(own_row, own_run, the run's column)` for each row.
  template <class Held, class Element, class Visit>
  __device__ __forceinline__ void for_own_edge(const tl::View<Element>& rows, int64_t column,
                                               Visit visit) const {
    if (column + Held::columns <= body_) return;
    constexpr int step = Held::layout::lanes_across * run;
    const int own_run = tl::cdiv(max(static_cast<int>(body_ - column) - Held::column(0), 0), step);
    const int place = Held::column(0) + (own_run * step);
    if (own_run >= Held::own_columns / run || place >= Held::columns || column + place >= rows.columns)
      return;
#pragma unroll
    for (int down = 0; down < Held::own_rows; ++down) {
      if (Held::has_row(down) && Held::row(down) < rows.rows) visit(down, own_run, column + place);
    }
  }

  /// Calls `visit(index, value in memory)` for those of a run's values that the row has.
  template <class Element, class Visit>
  __device__ __forceinline__ void for_each_value(const tl::View<Element>& row, int64_t first,
                                                 Visit visit) const {
    const auto left = static_cast<int>(row.columns - first);
    Element* const in_tail = row.data + head_ + first;
    Element* const in_head = in_tail - row.columns;
#pragma unroll
    for (int index = 0; index < run; ++index) {
      if (index < left) visit(index, (index < left - head_ ? in_tail : in_head)[index]);
    }
  }

  [[nodiscard]] __device__ __forceinline__ uint4 load_edge(const tl::View<const TYPE>& row, int64_t first,
                                                           float fill) const {
    TYPE values[run];
#pragma unroll
    for (TYPE& value : values) value = TYPE(fill);
    for_each_value(row, first, [&](int index, const TYPE& value) { values[index] = value; });
    return tl::detail::from_bits<uint4>(values);
  }

  __device__ __forceinline__ void store_edge(const tl::View<TYPE>& row, int64_t first, uint4 word) const {
    TYPE values[run];
    memcpy(static_cast<void*>(values), &word, sizeof word);
    for_each_value(row, first, [&](int index, TYPE& value) { value = values[index]; });
  }

  int head_;
  int64_t body_;
};

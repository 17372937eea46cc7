#pragma once

// Loads and stores between tiles and global memory. What lies outside a view is never touched.

#include "registers.cuh"

namespace warptune::tile {

/// A row-major matrix in memory. `stride` counts the elements from one row to the next.
template <class Element>
struct View {
  Element* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;

  /// One row.
  __device__ View(Element* first, int64_t count) : View(first, 1, count, 0) {}
  __device__ View(Element* first, int64_t height, int64_t width) : View(first, height, width, width) {}
  __device__ View(Element* first, int64_t height, int64_t width, int64_t row_stride)
      : data(first), rows(height), columns(width), stride(row_stride) {}

  /// What lies below and to the right of an element. It is empty if the element is past an edge.
  [[nodiscard]] __device__ View from(int64_t row, int64_t column) const {
    return {data + (row * stride) + column, rows - row, columns - column, stride};
  }

  [[nodiscard]] __device__ Element* line(int64_t row) const { return data + (row * stride); }
  [[nodiscard]] __device__ bool has(int64_t row, int64_t column) const {
    return row >= 0 && row < rows && column >= 0 && column < columns;
  }

  /// Whether each row starts at a multiple of `bytes`.
  [[nodiscard]] __device__ bool is_aligned(unsigned bytes) const {
    return (reinterpret_cast<uintptr_t>(data) | (stride * sizeof(Element))) % bytes == 0;
  }
};

/// Promises about an access, which combine with `|`.
enum Access : unsigned {
  plain_access = 0,
  /// Rows start and end at multiples of the layout's run. That spares a test, and the code for other views.
  in_whole_runs = 1,
  /// The data is not needed again, so it may leave the caches first.
  streaming = 2,
};

namespace detail {

/// How much of an axis of a tile lies within a view.
__device__ __forceinline__ int within(int64_t view_length, int tile_length) {
  return static_cast<int>(most<int64_t>(0, least<int64_t>(view_length, tile_length)));
}

/// Calls `visit(registers, memory)` for each run of `Run` values that the thread has within the view.
template <int Run, class Held, class Element, class Visit>
__device__ __forceinline__ void for_each_run(Held& tile, const View<Element>& view, Visit visit) {
  const int rows = within(view.rows, Held::rows);
  const int first = Held::column(0);
  const int columns = within(view.columns, Held::columns) - first;
#pragma unroll
  for (int down = 0; down < Held::own_rows; ++down) {
    Element* line = view.data + (Held::row(down) * view.stride) + first;
    const int length = Held::row(down) < rows ? columns : 0;
#pragma unroll
    for (int across = 0; across < Held::own_columns; across += Run) {
      const int distance =
          (across / Held::run * Held::layout::lanes_across * Held::run) + (across % Held::run);
      using Byte = Choose<is_same<Held, Plain<Held>>, char, const char>;
      if (distance < length)
        visit(reinterpret_cast<Byte*>(tile.values[down]) + (across * sizeof(Element)), line + distance);
    }
  }
}

/// The values that one instruction moves, if the view allows it.
template <class Held>
inline constexpr int vector_length = least(Held::run, widest_run<typename Held::element, Held::run>);

template <class Held, class Element>
__device__ __forceinline__ bool has_whole_runs(const View<Element>& view) {
  constexpr int length = vector_length<Held>;
  return view.is_aligned(length * sizeof(Element)) && within(view.columns, Held::columns) % length == 0;
}

template <int Run, unsigned How, class Held, class Element>
__device__ __forceinline__ void load_runs(Held& tile, const View<Element>& view) {
  using Moved = Word<Run * sizeof(Element)>;
  for_each_run<Run>(tile, view, [](char* registers, const Element* memory) {
    const auto* address = reinterpret_cast<const Moved*>(memory);
    const Moved word = (How & streaming) != 0 ? __ldcs(address) : *address;
    memcpy(registers, &word, sizeof word);
  });
}

template <int Run, unsigned How, class Held, class Element>
__device__ __forceinline__ void store_runs(const Held& tile, const View<Element>& view) {
  using Moved = Word<Run * sizeof(Element)>;
  for_each_run<Run>(tile, view, [](const char* registers, Element* memory) {
    Moved word;
    memcpy(&word, registers, sizeof word);
    if constexpr ((How & streaming) != 0) {
      __stcs(reinterpret_cast<Moved*>(memory), word);
    } else {
      *reinterpret_cast<Moved*>(memory) = word;
    }
  });
}

template <class Element>
constexpr void check_movable() {
  static_assert(power_dividing(sizeof(Element)) == sizeof(Element) && sizeof(Element) <= 16 &&
                    alignof(Element) == sizeof(Element),
                "a View's elements have 1, 2, 4, 8 or 16 bytes, and are aligned to their size");
}

}  // namespace detail

/// The top left of a view, converted to the tile's element. Outside the view, it is `fill`, rounded to the
/// view's element.
template <AnyTile Result, unsigned How = plain_access, class Element>
__device__ __forceinline__ Result load(const View<Element>& view,
                                       detail::Wide<detail::Plain<Element>> fill = {}) {
  detail::check_movable<Element>();
  using Loaded = typename Result::template Of<detail::Plain<Element>>;
  auto tile = full<Loaded>(fill);
  if ((How & in_whole_runs) != 0 || detail::has_whole_runs<Loaded>(view)) {
    detail::load_runs<detail::vector_length<Loaded>, How>(tile, view);
  } else if constexpr ((How & in_whole_runs) == 0) {
    detail::load_runs<1, How>(tile, view);
  }
  return cast<typename Result::element>(tile);
}

/// Writes to the top left of a view, rounding to its element.
template <unsigned How = plain_access, class Element, AnyTile Given>
__device__ __forceinline__ void store(const View<Element>& view, const Given& given) {
  static_assert(detail::is_same<Element, detail::Plain<Element>>, "store cannot write to a View of const");
  detail::check_movable<Element>();
  using Stored = typename Given::template Of<Element>;
  const Stored tile = cast<Element>(given);
  if (!Stored::is_original()) return;
  if ((How & in_whole_runs) != 0 || detail::has_whole_runs<Stored>(view)) {
    detail::store_runs<detail::vector_length<Stored>, How>(tile, view);
  } else if constexpr ((How & in_whole_runs) == 0) {
    detail::store_runs<1, How>(tile, view);
  }
}

}  // namespace warptune::tile

#pragma once

// Copies from global to shared memory that run in the background, and a pipeline of them.

#include "deferred.cuh"
#include "shared.cuh"

namespace warptune::tile {

/// A matrix whose rows lie in pages, as a KV cache's do. With pages of one row, it gathers rows by index.
template <class Element, class Index>
struct Paged {
  /// The pool's first page, and the elements from one page to the next.
  View<Element> page;
  int64_t page_stride;
  /// How many the pool has. Any other number in the table reads as zeros.
  int64_t pages;
  const Index* table;
  int64_t rows;
  int64_t columns = page.columns;
  int64_t first_row = 0;

  __device__ Paged(View<Element> first_page, int64_t stride, int64_t count, const Index* page_table,
                   int64_t height)
      : page(first_page), page_stride(stride), pages(count), table(page_table), rows(height) {}

  [[nodiscard]] __device__ Paged from(int64_t row, int64_t column) const {
    Paged rest = *this;
    rest.page = page.from(0, column);
    rest.rows -= row;
    rest.columns -= column;
    rest.first_row += row;
    return rest;
  }
  [[nodiscard]] __device__ bool is_aligned(unsigned bytes) const {
    return page.is_aligned(bytes) && page_stride * sizeof(Element) % bytes == 0;
  }
};

namespace detail {

/// Where a row of a copy starts, and whether it exists.
template <class Element>
struct Line {
  Element* data;
  bool exists;
};

/// `rows` is how many of the source's lie within the tile.
template <class Element>
__device__ __forceinline__ Line<Element> line_of(const View<Element>& view, int row, int rows) {
  return {view.line(row), row < rows};
}

template <class Element, class Index>
__device__ __forceinline__ Line<Element> line_of(const Paged<Element, Index>& paged, int row, int rows) {
  const auto position = static_cast<unsigned>(paged.first_row + row);
  const auto page_rows = static_cast<unsigned>(paged.page.rows);
  const int64_t page = row < rows ? static_cast<int64_t>(paged.table[position / page_rows]) : -1;
  if (page < 0 || page >= paged.pages) return {paged.page.data, false};
  return {paged.page.line(position % page_rows) + (page * paged.page_stride), true};
}

__device__ __forceinline__ uint64_t evict_first() {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return policy;
}

/// Copies the first `bytes` of `Bytes`, and zeroes the rest.
template <int Bytes, class Element, unsigned How = plain_access>
__device__ __forceinline__ void copy_piece(Element* to, const Element* from, int bytes) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Bytes == 16 && (How & streaming) != 0) {
    // Before CUDA 13.4, ptxas makes an illegal instruction if the address is a sum with a uniform register.
    // The minimum changes nothing, but hides the sum.
    asm volatile(
        "{ .reg .u32 to; min.u32 to, %0, 0xfffffff0;\n"
        "cp.async.cg.shared.global.L2::cache_hint [to], [%1], 16, %2, %3; }" ::"r"(shared_address(to)),
        "l"(from), "r"(bytes), "l"(evict_first())
        : "memory");
    return;
  } else if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
                 "r"(bytes)
                 : "memory");
    return;
  } else if constexpr (Bytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(shared_address(to)), "l"(from),
                 "r"(bytes), "n"(Bytes)
                 : "memory");
    return;
  }
#endif
  constexpr int size = sizeof(Element);
  Word<Bytes> word{};
  if (bytes == Bytes) {
    word = *reinterpret_cast<const Word<Bytes>*>(from);
  } else if constexpr (Bytes > size) {
    Word<size> parts[Bytes / size] = {};
#pragma unroll
    for (int index = 0; index < Bytes / size; ++index) {
      if (index * size < bytes) parts[index] = reinterpret_cast<const Word<size>*>(from)[index];
    }
    word = from_bits<Word<Bytes>>(parts);
  }
#ifdef WARPTUNE_CPU
  warptune_cpu_defer(copy_queue, to, &word, Bytes, nullptr, nullptr, 0);
#else
  *reinterpret_cast<Word<Bytes>*>(to) = word;
#endif
}

/// Neighbouring threads copy neighbouring pieces of `Bytes`, to which the view's rows are aligned.
template <int Bytes, class Owners, class Part, class Source>
__device__ __forceinline__ void copy_pieces(const Part& to, const Source& from) {
  using Element = typename Part::element;
  constexpr int run = Bytes / sizeof(Element);
  constexpr unsigned across = Part::columns / run;
  constexpr unsigned turns = cdiv(Part::rows * across, Owners::threads);
  constexpr unsigned unrolled = Bytes == 16 ? turns : 8;
  const int rows = within(from.rows, Part::rows);
  const int columns = within(from.columns, Part::columns);
  unsigned thread = Owners::thread();
#ifndef WARPTUNE_CPU
  // Else the addresses of the slower paths are worked out before a caller's loop, and take its registers.
  if constexpr (Bytes < 16) asm volatile("" : "+r"(thread));
#endif
#pragma unroll unrolled
  for (unsigned turn = 0; turn < turns; ++turn) {
    const unsigned piece = (turn * Owners::threads) + thread;
    // Written apart where it can be, so that all turns share the column's arithmetic.
    constexpr bool is_even = Owners::threads % across == 0;
    const int row = is_even ? (turn * (Owners::threads / across)) + (thread / across) : piece / across;
    const int column = (is_even ? thread : piece) % across * run;
    if (Part::rows * across % Owners::threads != 0 && row >= Part::rows) continue;
    const auto line = line_of(from, row, rows);
    const int count = line.exists ? most(0, least(run, columns - column)) : 0;
    copy_piece<Bytes, Element>(&to.at(row, column), reinterpret_cast<const Element*>(line.data) + column,
                               count * sizeof(Element));
  }
}

/// The same for a tile that lies within an aligned view, where a thread's pieces are a fixed step apart.
template <class Owners, class Part, class From>
__device__ __forceinline__ void copy_whole(const Part& to, const View<From>& from) {
  constexpr unsigned across = Part::columns * sizeof(From) / 16;
  constexpr unsigned band = Owners::threads / across;
  if constexpr (Owners::threads % (8 * across) == 0 && Part::rows % most(band, 1U) == 0) {
    const unsigned row = Owners::thread() / across;
    const unsigned column = Owners::thread() % across * (16 / sizeof(From));
    const From* piece = from.line(row) + column;
#pragma unroll
    for (unsigned down = 0; down < Part::rows; down += band, piece += band * from.stride)
      copy_piece<16, typename Part::element>(&to.at(row, column, down, 0), piece, 16);
  } else {
    // With constant bounds, nothing is left of the masks.
    copy_pieces<16, Owners>(to, View<From>(from.data, Part::rows, Part::columns, from.stride));
  }
}

/// By the widest pieces that the source's alignment allows.
template <class Owners, class Part, class Source>
__device__ __forceinline__ void copy_by_alignment(const Part& to, const Source& from) {
  using Element = typename Part::element;
  static_assert(is_same<Element, Plain<decltype(*line_of(from, 0, 0).data)>>,
                "copy_async does not convert; load into a Tile and store that");
  static_assert(!Part::is_transposed,
                "copy_async fills a tile as it is stored; transpose it when it is used");
  if (from.is_aligned(16)) {
    copy_pieces<16, Owners>(to, from);
  } else if (sizeof(Element) < 4 && from.is_aligned(4)) {
    copy_pieces<most<int>(4, sizeof(Element)), Owners>(to, from);
  } else {
    copy_pieces<sizeof(Element), Owners>(to, from);
  }
}

}  // namespace detail

/// Starts to copy the top left of a view to a tile or a part of one, with zeros for what lies outside the
/// view. It is fastest if the rows start at multiples of 16 bytes.
template <class Owners = Block, InShared Target, class From>
__device__ __forceinline__ void copy_async(const Target& to, const View<From>& from) {
  using Part = decltype(to.whole());
  if (from.is_aligned(16) && from.rows >= Part::rows && from.columns >= Part::columns) {
    detail::copy_whole<Owners>(to.whole(), from);
  } else {
    detail::copy_by_alignment<Owners>(to.whole(), from);
  }
}

template <class Owners = Block, InShared Target, class From, class Index>
__device__ __forceinline__ void copy_async(const Target& to, const Paged<From, Index>& from) {
  detail::copy_by_alignment<Owners>(to.whole(), from);
}

/// Makes a group of the copies that were started since the last one.
__device__ __forceinline__ void commit_copies() {
#ifdef WARPTUNE_CPU
  warptune_cpu_commit(detail::copy_queue);
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all groups but the last `Pending`, and then does a `sync`.
template <int Pending = 0, class Owners = Block, bool ForWgmma = true>
__device__ __forceinline__ void wait_for_copies() {
#ifdef WARPTUNE_CPU
  warptune_cpu_land(detail::copy_queue, Pending);
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
  sync<Owners, ForWgmma>();
}

/// Calls `use(stage, step)` for each of `steps`, once the copies that `fetch(stage, step)` started have
/// landed. Meanwhile, those of the next steps fill the other stages. `use` must be done with its stage when
/// it returns.
template <class Owners = Block, bool ForWgmma = true, class Stage, int Count, class Steps, class Fetch,
          class Use>
__device__ __forceinline__ void pipeline(Stage (&stages)[Count], Steps steps, Fetch fetch, Use use) {
  static_assert(Count >= 2, "a pipeline has at least two stages");
  int slot = 0;
  // The first turns only start copies.
#pragma unroll 1
  for (int step = 1 - Count; step < static_cast<int>(steps); ++step) {
    wait_for_copies<Count - 2, Owners, ForWgmma>();
    if (step + Count - 1 < static_cast<int>(steps)) fetch(stages[slot], step + Count - 1);
    commit_copies();
    slot = (slot + 1) % Count;
    if (step >= 0) use(stages[slot], step);
  }
}

}  // namespace warptune::tile

#pragma once

// Tiles in shared memory, in the swizzled form that the tensor cores and TMA read without bank conflicts.

#include "view.cuh"

namespace warptune::tile {

/// What a block can have, on the architecture that is being compiled for.
inline constexpr int max_shared_bytes = WARPTUNE_MAX_SHARED_BYTES;

/// Names a rectangle of a `SharedTile`, perhaps transposed. Memory is divided into panels, each with `Span`
/// bytes of every stored row. Within eight rows, pieces of 16 bytes change places by the row's number.
template <class Element, int Rows, int Columns, int Span, int PanelBytes, bool IsTransposed>
struct SharedPart {
  using element = Element;
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int span = Span;
  static constexpr int panel_bytes = PanelBytes;
  static constexpr int panel_columns = Span / sizeof(Element);
  static constexpr bool is_transposed = IsTransposed;

  unsigned char* origin;

  [[nodiscard]] __device__ SharedPart whole() const { return *this; }

  /// From the origin, before the swizzle.
  static constexpr unsigned offset(unsigned row, unsigned column) {
    const unsigned line = IsTransposed ? column : row;
    const unsigned along = IsTransposed ? row : column;
    return (along / panel_columns * PanelBytes) + (line * Span) +
           (along % panel_columns * static_cast<unsigned>(sizeof(Element)));
  }

  [[nodiscard]] __device__ __forceinline__ Element& at(unsigned row, unsigned column) const {
    const unsigned line = IsTransposed ? column : row;
    return *reinterpret_cast<Element*>(origin + (offset(row, column) ^ (line % 8 * Span / 128 * 16)));
  }

  /// `at(row + down, column + across)`, for constants that step over a multiple of 8 stored rows. Those and
  /// whole panels are added after the swizzle, so that such elements share a register for their addresses.
  [[nodiscard]] __device__ __forceinline__ Element& at(unsigned row, unsigned column, unsigned down,
                                                       unsigned across) const {
    const unsigned own_down = IsTransposed ? down % panel_columns : 0;
    const unsigned own_across = IsTransposed ? 0 : across % panel_columns;
    return *reinterpret_cast<Element*>(
        reinterpret_cast<unsigned char*>(&at(row + own_down, column + own_across)) +
        offset(down - own_down, across - own_across));
  }
};

/// A matrix to declare `__shared__`, or to put in the struct that `shared_memory` gives.
template <class Element, int Rows, int Columns>
struct SharedTile {
  static_assert(Rows > 0 && Rows % 8 == 0, "a SharedTile's rows are a multiple of 8");
  static_assert(Columns > 0 && Columns * sizeof(Element) % 32 == 0,
                "a row of a SharedTile has a multiple of 32 bytes");

  /// The swizzle of a tensor map for this tile, and the width of its box in bytes.
  static constexpr int span = detail::least(128, detail::power_dividing(Columns * sizeof(Element)));

  alignas(8 * span) mutable unsigned char bytes[Rows * Columns * sizeof(Element)];

  [[nodiscard]] __device__ SharedPart<Element, Rows, Columns, span, Rows * span, false> whole() const {
    return {bytes};
  }
  [[nodiscard]] __device__ Element& at(unsigned row, unsigned column) const {
    return whole().at(row, column);
  }
};

template <class Type>
concept InShared = requires(const Type& tile) { tile.whole().origin; };

template <InShared Operand>
__device__ __forceinline__ auto transpose(const Operand& tile) {
  using From = decltype(tile.whole());
  return SharedPart<typename From::element, From::columns, From::rows, From::span, From::panel_bytes,
                    !From::is_transposed>{tile.whole().origin};
}

/// `row` and `column` are multiples of `Rows` and `Columns`.
template <int Rows, int Columns, InShared Operand>
__device__ __forceinline__ auto part(const Operand& tile, unsigned row, unsigned column) {
  using From = decltype(tile.whole());
  static_assert(From::rows % Rows == 0 && From::columns % Columns == 0,
                "a part's shape must divide the tile's");
  static_assert((From::is_transposed ? Columns : Rows) % 8 == 0 &&
                    (From::is_transposed ? Rows : Columns) % From::panel_columns == 0,
                "a part has a multiple of 8 of the stored rows, and a multiple of `span` bytes of each");
  return SharedPart<typename From::element, Rows, Columns, From::span, From::panel_bytes,
                    From::is_transposed>{tile.whole().origin + From::offset(row, column)};
}

namespace detail {

/// The compiler looks for this function, or for its comment in another's PTX, and the launch gives the bytes.
template <unsigned Bytes>
__device__ __forceinline__ void takes_shared_bytes() {
#ifndef __clang__
  asm volatile("// takes_shared_bytes<%0>" ::"n"(Bytes));
#endif
}

}  // namespace detail

/// The block's dynamic shared memory. A launch gets as much as its kernel's largest `Content` takes.
template <class Content>
__device__ __forceinline__ Content& shared_memory() {
  static_assert(sizeof(Content) <= max_shared_bytes,
                "this is more shared memory than this GPU gives a block");
  detail::takes_shared_bytes<sizeof(Content)>();
  extern __shared__ __align__(1024) unsigned char warptune_shared_memory[];
  return *reinterpret_cast<Content*>(warptune_shared_memory);
}

/// Lets the tensor cores and TMA see what this thread has written to shared memory.
__device__ __forceinline__ void publish_writes() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

/// After it, any thread of the team, and `dot`, may read what any has written to shared memory.
/// `ForWgmma` costs a memory barrier, which a `dot` of fewer than 64 rows can do without.
template <class Owners = Block, bool ForWgmma = true>
__device__ __forceinline__ void sync() {
  if (ForWgmma) publish_writes();
  Owners::sync();
}

namespace detail {

/// Calls `visit(registers, word)` for each piece of the thread's part that is contiguous in shared memory.
template <class Held, class Part, class Visit>
__device__ __forceinline__ void for_each_word(Held& tile, const Part& shared, Visit visit) {
  static_assert(Held::rows == Part::rows && Held::columns == Part::columns,
                "the tile in registers and the one in shared memory have different shapes");
  constexpr int length = Part::is_transposed ? 1 : vector_length<Plain<Held>>;
  constexpr int size = sizeof(typename Part::element);
#pragma unroll
  for (int down = 0; down < Held::own_rows; ++down) {
#pragma unroll
    for (int across = 0; across < Held::own_columns; across += length) {
      if (!Held::has_row(down) || !Held::has_column(across)) continue;
      visit(reinterpret_cast<char*>(tile.values[down]) + (across * size),
            *reinterpret_cast<Word<length * size>*>(&shared.at(Held::row(down), Held::column(across))));
    }
  }
}

}  // namespace detail

template <AnyTile Result, InShared Operand>
__device__ __forceinline__ Result load(const Operand& shared) {
  typename Result::template Of<typename decltype(shared.whole())::element> tile{};
  detail::for_each_word(tile, shared.whole(),
                        [](char* registers, auto word) { memcpy(registers, &word, sizeof word); });
  return cast<typename Result::element>(tile);
}

/// Other threads see it after `sync`.
template <InShared Operand, AnyTile Given>
__device__ __forceinline__ void store(const Operand& shared, const Given& given) {
  auto tile = cast<typename decltype(shared.whole())::element>(given);
  detail::for_each_word(tile, shared.whole(), [](const char* registers, auto& word) {
    detail::Plain<decltype(word)> bits;
    memcpy(&bits, registers, sizeof bits);
    word = bits;
  });
}

}  // namespace warptune::tile

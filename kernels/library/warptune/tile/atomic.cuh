#pragma once

// Atomic updates of global memory, at the top left of a view or at indices as for `scatter`. Each gives the
// values that were there before, and zeros outside the view.

#include "gather.cuh"

namespace warptune::tile {
namespace detail {

template <class Element>
inline constexpr bool is_real = is_same<Wide<Element>, float> || is_same<Element, double>;

/// CUDA has its 64-bit operations only under these names.
template <class Element>
using Wrapping = Choose<is_real<Element>, Element, Unsigned<sizeof(Element)>>;
template <class Element>
using Signed = Choose<sizeof(Element) == 8, long long, int>;

template <bool IsMax, class Element>
__device__ __forceinline__ Element atomic_extreme(Element& element, Element value) {
  static_assert(sizeof(Element) >= 4, "atomic_max and atomic_min take elements of 4 or 8 bytes");
  const auto apply = [&](auto bits, bool is_max) {
    auto* const address = reinterpret_cast<decltype(bits)*>(&element);
    return from_bits<Element>(is_max ? atomicMax(address, bits) : atomicMin(address, bits));
  };
  const auto as_signed = from_bits<Signed<Element>>(value);
  const auto as_unsigned = from_bits<Unsigned<sizeof(Element)>>(value);
  // Positive floats are in the order of their bits, and negative ones in the reverse.
  if constexpr (is_real<Element>)
    return as_signed >= 0 ? apply(as_signed, IsMax) : apply(as_unsigned, !IsMax);
  return Element(-1) < 0 ? apply(as_signed, IsMax) : apply(as_unsigned, IsMax);
}

/// Only one thread made each update, but several hold a row or a column.
template <AnyTile Old>
__device__ __forceinline__ Old share_copies(const Old& old) {
  using Placement = typename Old::layout;
  if constexpr ((Old::rows == 1 && Placement::lanes_down * Placement::warps_down > 1) ||
                (Old::columns == 1 && Placement::lanes_across * Placement::warps_across > 1)) {
    return relocate<Old>(old, [](int row, int column) { return (row * Old::columns) + column; });
  } else {
    return old;
  }
}

}  // namespace detail

#define WARPTUNE_TILE_ATOMIC(name, old)                                                                     \
  template <class Element, class Rows, class Columns, class Values>                                         \
    requires detail::HasTile<Rows, Columns, Values>                                                         \
  __device__ __forceinline__ auto name(const View<Element>& view, const Rows& rows, const Columns& columns, \
                                       const Values& values) {                                              \
    return detail::share_copies(                                                                            \
        detail::update(view, rows, columns, values, [](Element& element, Element value) { return old; }));  \
  }                                                                                                         \
  template <class Element, AnyTile Values>                                                                  \
  __device__ __forceinline__ auto name(const View<Element>& view, const Values& values) {                   \
    return name(view, row_indices<Values>(), column_indices<Values>(), values);                             \
  }
#define WARPTUNE_TILE_ON_WORDS(name, operation, Word)                                                \
  WARPTUNE_TILE_ATOMIC(name, detail::from_bits<Element>(operation(reinterpret_cast<Word*>(&element), \
                                                                  detail::from_bits<Word>(value))))

WARPTUNE_TILE_ON_WORDS(atomic_add, atomicAdd, detail::Wrapping<Element>)
WARPTUNE_TILE_ON_WORDS(atomic_and, atomicAnd, detail::Unsigned<sizeof(Element)>)
WARPTUNE_TILE_ON_WORDS(atomic_or, atomicOr, detail::Unsigned<sizeof(Element)>)
WARPTUNE_TILE_ON_WORDS(atomic_xor, atomicXor, detail::Unsigned<sizeof(Element)>)
WARPTUNE_TILE_ON_WORDS(atomic_exchange, atomicExch, detail::Unsigned<sizeof(Element)>)
WARPTUNE_TILE_ATOMIC(atomic_max, detail::atomic_extreme<true>(element, value))
WARPTUNE_TILE_ATOMIC(atomic_min, detail::atomic_extreme<false>(element, value))

#undef WARPTUNE_TILE_ON_WORDS
#undef WARPTUNE_TILE_ATOMIC

}  // namespace warptune::tile

#pragma once

// Reductions: within the thread, then across lanes, then across warps. Every thread gets the result for the
// rows or columns that it holds.

#include "arithmetic.cuh"

namespace warptune::tile {
namespace detail {

// `in_warp` is the instruction that combines a whole warp's 32-bit integers, from sm_80.
#define WARPTUNE_COMBINATION(Name, result, instruction)         \
  struct Name {                                                 \
    template <class Value>                                      \
    __device__ Value operator()(Value one, Value other) const { \
      return result;                                            \
    }                                                           \
    template <class Value>                                      \
    __device__ static Value in_warp(Value value) {              \
      return instruction(~0U, value);                           \
    }                                                           \
  }
WARPTUNE_COMBINATION(Sum, one + other, __reduce_add_sync);
WARPTUNE_COMBINATION(Max, ::max(one, other), __reduce_max_sync);
WARPTUNE_COMBINATION(Min, ::min(one, other), __reduce_min_sync);
#undef WARPTUNE_COMBINATION

/// Combines the lanes whose numbers differ only in the bits from `First` up to, but without, `End`.
template <int First, int End, class Value, class Combine>
__device__ __forceinline__ Value combine_lanes(Value value, Combine combine) {
#if __CUDA_ARCH__ >= 800
  if constexpr (First == 1 && End == 32 && (is_same<Value, int> || is_same<Value, unsigned>) &&
                requires { Combine::in_warp(value); })
    return Combine::in_warp(value);
#endif
  constexpr int count = cdiv(sizeof(Value), 4);
#pragma unroll
  for (int distance = First; distance < End; distance *= 2) {
    uint32_t words[count] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (uint32_t& word : words) word = __shfl_xor_sync(~0U, word, distance);
    Value other;
    memcpy(static_cast<void*>(&other), words, sizeof other);
    value = combine(value, other);
  }
  return value;
}

/// Combines `Count` values over `Warps` warps, of which this is number `warp`. `group` numbers the threads
/// that hold the same part of the result, out of `Groups`.
template <class Owners, int Warps, int Groups, int Count, class Value, class Combine>
__device__ __forceinline__ void combine_warps(Value* values, unsigned warp, unsigned group, bool writes,
                                              Combine combine) {
  struct Slots {
    Value of[Owners::count][Count][Groups][Warps];
  };
  // As bytes, since shared memory runs no constructors.
  __shared__ __align__(16) unsigned char bytes[sizeof(Slots)];
  auto& slots = reinterpret_cast<Slots*>(bytes)->of[Owners::index()];
  // The last use of the slots may still be going on.
  Owners::sync();
#pragma unroll
  for (int index = 0; index < Count; ++index) {
    if (writes) slots[index][group][warp] = values[index];
  }
  Owners::sync();
#pragma unroll
  for (int index = 0; index < Count; ++index) {
    values[index] = slots[index][group][0];
#pragma unroll
    for (int other = 1; other < Warps; ++other)
      values[index] = combine(values[index], slots[index][group][other]);
  }
}

template <class Value>
__device__ __forceinline__ Value lowest() {
  if constexpr (is_same<Value, float> || is_same<Value, double>) {
    return -INFINITY;
  } else {
    return Value(-1) < 0 ? static_cast<Value>(1ULL << ((8 * sizeof(Value)) - 1)) : 0;
  }
}

template <class Value>
__device__ __forceinline__ Value highest() {
  if constexpr (is_same<Value, float> || is_same<Value, double>) {
    return INFINITY;
  } else {
    return static_cast<Value>(~lowest<Value>());
  }
}

}  // namespace detail

/// The first half of `reduce_rows`, which involves no other thread. Each gets the result of its own part, so
/// a loop can gather such parts and leave `finish_rows` until its end.
template <AnyTile Operand, class Value, class Combine>
__device__ __forceinline__ auto reduce_own_rows(const Operand& tile, Value identity, Combine combine) {
  return Operand::Column::template Of<Value>::from_own([&](int down, int) {
    Value result = Operand::has_column(0) ? static_cast<Value>(tile.own(down, 0)) : identity;
#pragma unroll
    for (int across = 1; across < Operand::own_columns; ++across) {
      if (Operand::has_column(across)) result = combine(result, static_cast<Value>(tile.own(down, across)));
    }
    return result;
  });
}

template <AnyTile Parts, class Combine>
__device__ __forceinline__ Parts finish_rows(Parts parts, Combine combine) {
  static_assert(Parts::columns == 1, "finish_rows takes what reduce_own_rows gives");
  using Placement = typename Parts::layout;
#pragma unroll
  for (auto& row : parts.values) row[0] = detail::combine_lanes<1, Placement::lanes_across>(row[0], combine);
  if constexpr (Placement::warps_across > 1) {
    detail::combine_warps<typename Placement::team, Placement::warps_across,
                          Placement::warps_down * Placement::lanes_down, Parts::own_rows>(
        &parts.values[0][0], Placement::warp_across(),
        (Placement::warp_down() * Placement::lanes_down) + Placement::lane_down(),
        Placement::lane_across() == 0, combine);
  }
  return parts;
}

/// A column with one result for each row. `combine` must be associative and commutative.
template <AnyTile Operand, class Value, class Combine>
__device__ __forceinline__ auto reduce_rows(const Operand& tile, Value identity, Combine combine) {
  const auto parts = reduce_own_rows(tile, identity, combine);
  if constexpr (Operand::columns == 1) {
    return parts;
  } else {
    return finish_rows(parts, combine);
  }
}

/// A row with one result for each column.
template <AnyTile Operand, class Value, class Combine>
__device__ __forceinline__ auto reduce_columns(const Operand& tile, Value identity, Combine combine) {
  using Placement = typename Operand::layout;
  auto result = Operand::Row::template Of<Value>::from_own([&](int, int across) {
    Value part = identity;
#pragma unroll
    for (int down = 0; down < Operand::own_rows; ++down) {
      if (Operand::has_row(down)) part = combine(part, static_cast<Value>(tile.own(down, across)));
    }
    return Operand::rows == 1 ? part : detail::combine_lanes<Placement::lanes_across, 32>(part, combine);
  });
  if constexpr (Operand::rows > 1 && Placement::warps_down > 1) {
    detail::combine_warps<typename Placement::team, Placement::warps_down,
                          Placement::warps_across * Placement::lanes_across, Operand::own_columns>(
        result.values[0], Placement::warp_down(),
        (Placement::warp_across() * Placement::lanes_across) + Placement::lane_across(),
        Placement::lane_down() == 0, combine);
  }
  return result;
}

#define WARPTUNE_TILE_REDUCTION(name, identity, Combine)               \
  template <AnyTile Operand>                                           \
  __device__ __forceinline__ auto row_##name(const Operand& tile) {    \
    using Value = decltype(+tile.own(0, 0));                           \
    return reduce_rows(tile, identity, Combine{});                     \
  }                                                                    \
  template <AnyTile Operand>                                           \
  __device__ __forceinline__ auto column_##name(const Operand& tile) { \
    using Value = decltype(+tile.own(0, 0));                           \
    return reduce_columns(tile, identity, Combine{});                  \
  }                                                                    \
  template <AnyTile Operand>                                           \
  __device__ __forceinline__ auto total_##name(const Operand& tile) {  \
    return column_##name(row_##name(tile)).own(0, 0);                  \
  }

WARPTUNE_TILE_REDUCTION(sum, Value{}, detail::Sum)
WARPTUNE_TILE_REDUCTION(max, detail::lowest<Value>(), detail::Max)
WARPTUNE_TILE_REDUCTION(min, detail::highest<Value>(), detail::Min)

#undef WARPTUNE_TILE_REDUCTION

}  // namespace warptune::tile

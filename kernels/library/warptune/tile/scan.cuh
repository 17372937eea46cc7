#pragma once

// Inclusive scans: within a thread's runs, then across lanes, then across warps.

#include "arithmetic.cuh"

namespace warptune::tile {
namespace detail {

template <class Value>
__device__ __forceinline__ Value from_lane(const Value& value, unsigned lane) {
  uint32_t words[cdiv(sizeof(Value), 4)] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t& word : words) word = __shfl_sync(~0U, word, lane % 32);
  Value result;
  memcpy(static_cast<void*>(&result), words, sizeof result);
  return result;
}

/// Scans a warp's stretch of one row where it lies, and returns the stretch's total.
template <class Placement, int Count, class Value, class Combine>
__device__ __forceinline__ Value scan_in_warp(Value (&values)[Count], Value identity, Combine combine) {
  const unsigned lane = lane_index();
  const unsigned place = Placement::lane_across();
  Value carry = identity;
#pragma unroll
  for (int first = 0; first < Count; first += Placement::run) {
#pragma unroll
    for (int index = first + 1; index < first + Placement::run; ++index)
      values[index] = combine(values[index - 1], values[index]);
    Value total = values[first + Placement::run - 1];
#pragma unroll
    for (unsigned distance = 1; distance < Placement::lanes_across; distance *= 2) {
      const Value earlier = from_lane(total, lane - distance);
      if (place >= distance) total = combine(earlier, total);
    }
    const Value earlier = from_lane(total, lane - 1);
    const Value before = place > 0 ? combine(carry, earlier) : carry;
#pragma unroll
    for (int index = first; index < first + Placement::run; ++index)
      values[index] = combine(before, values[index]);
    carry = combine(carry, from_lane(total, lane - place + Placement::lanes_across - 1));
  }
  return carry;
}

/// The totals of the warps to the left of this one, combined.
template <class Placement, class Value, class Combine>
__device__ __forceinline__ Value scan_warps(Value total, Value identity, Combine combine) {
  using Owners = typename Placement::team;
  constexpr int count = Placement::warps_down * Placement::lanes_down * Placement::warps_across;
  auto* const totals =
      reinterpret_cast<Value*>(exchange_memory<Owners, power_above(count * sizeof(Value))>()) +
      (((Placement::warp_down() * Placement::lanes_down) + Placement::lane_down()) * Placement::warps_across);
  Owners::sync();
  if (Placement::lane_across() == 0) totals[Placement::warp_across()] = total;
  Owners::sync();
  for (unsigned warp = 0; warp < Placement::warp_across(); ++warp) identity = combine(identity, totals[warp]);
  return identity;
}

}  // namespace detail

/// Each value combined with all those to its left. `combine(earlier, later)` must be associative.
template <AnyTile Operand, class Value, class Combine>
__device__ __forceinline__ auto scan_rows(const Operand& tile, Value identity, Combine combine) {
  using Placement = typename Operand::layout;
  auto result = Operand::template Of<Value>::from_own([&](int down, int across) {
    return Operand::has_column(across) ? static_cast<Value>(tile.own(down, across)) : identity;
  });
  if constexpr (Operand::columns > 1) {
#pragma unroll
    for (auto& row : result.values) {
      [[maybe_unused]] const Value total = detail::scan_in_warp<Placement>(row, identity, combine);
      if constexpr (Placement::warps_across > 1) {
        const Value before = detail::scan_warps<Placement>(total, identity, combine);
#pragma unroll
        for (Value& value : row) value = combine(before, value);
      }
    }
  }
  return result;
}

/// Each value combined with all those above it. It goes by way of the transpose.
template <AnyTile Operand, class Value, class Combine>
__device__ __forceinline__ auto scan_columns(const Operand& tile, Value identity, Combine combine) {
  return detail::relocate<typename Operand::template Of<Value>>(
      scan_rows(transpose(tile), identity, combine),
      [](int row, int column) { return (column * Operand::columns) + row; });
}

template <AnyTile Operand>
__device__ __forceinline__ auto row_cumsum(const Operand& tile) {
  return scan_rows(tile, decltype(+tile.own(0, 0)){}, [](auto one, auto other) { return one + other; });
}

template <AnyTile Operand>
__device__ __forceinline__ auto column_cumsum(const Operand& tile) {
  return scan_columns(tile, decltype(+tile.own(0, 0)){}, [](auto one, auto other) { return one + other; });
}

}  // namespace warptune::tile

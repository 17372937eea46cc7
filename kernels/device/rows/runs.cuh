#pragma once

// A thread's runs of 16 bytes, as words.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

template <class Held>
__device__ __forceinline__ uint4 run_of(const Held& tile, int own_row, int own_run) {
  uint4 word;
  memcpy(&word, &tile.values[own_row][4 * own_run], sizeof word);
  return word;
}

template <class Held>
__device__ __forceinline__ void set_run(Held& tile, int own_row, int own_run, uint4 word) {
  memcpy(&tile.values[own_row][4 * own_run], &word, sizeof word);
}

__device__ __forceinline__ uint4 choose(bool condition, uint4 yes, uint4 no) {
  return {condition ? yes.x : no.x, condition ? yes.y : no.y, condition ? yes.z : no.z,
          condition ? yes.w : no.w};
}

/// The 16 bytes that start `bytes` into two words. It selects, since an index would move them out of
/// registers.
__device__ __forceinline__ uint4 shifted(uint4 low, uint4 high, unsigned bytes) {
  const bool by_8 = (bytes & 8) != 0;
  const bool by_4 = (bytes & 4) != 0;
  const uint4 front = choose(by_8, {low.z, low.w, high.x, high.y}, low);
  const unsigned fifth = by_8 ? high.z : high.x;
  const unsigned sixth = by_8 ? high.w : high.y;
  const uint4 word = choose(by_4, {front.y, front.z, front.w, fifth}, front);
  if constexpr (sizeof(TYPE) == 4) return word;
  const unsigned bits = 8 * (bytes & 2);
  return {__funnelshift_r(word.x, word.y, bits), __funnelshift_r(word.y, word.z, bits),
          __funnelshift_r(word.z, word.w, bits), __funnelshift_r(word.w, by_4 ? sixth : fifth, bits)};
}

/// Loads rows of whole runs that are all misaligned alike. It reads up to 16 bytes before and after each.
template <class Held>
__device__ __forceinline__ Held load_shifted(tl::View<const TYPE> rows, float fill) {
  const auto bytes = static_cast<unsigned>(reinterpret_cast<uintptr_t>(rows.data) % 16);
  rows.data -= bytes * Held::run / 16;
  Held tile = tl::load<Held, tl::in_whole_runs>(rows, fill);
  rows.data += Held::run;
  const Held next = tl::load<Held, tl::in_whole_runs>(rows, fill);
#pragma unroll
  for (int down = 0; down < Held::own_rows; ++down) {
#pragma unroll
    for (int index = 0; index < Held::own_columns / Held::run; ++index)
      set_run(tile, down, index, shifted(run_of(tile, down, index), run_of(next, down, index), bytes));
  }
  return tile;
}

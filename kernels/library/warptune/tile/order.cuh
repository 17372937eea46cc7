#pragma once

// Tile schedulers: which tile of the output a block takes, and when.

#include "numbers.cuh"

namespace warptune::tile {

struct Position {
  unsigned row;
  unsigned column;
};

/// Tile number `index` of `down` x `across`. The order goes through equal bands of at most `band` rows,
/// column by column, so that the tiles at work at one time share most of their inputs in L2. Each band starts
/// where the last ended.
__device__ __forceinline__ Position banded(unsigned index, unsigned down, unsigned across, unsigned band) {
  // One band spares four divisions, for which a kernel's first load would wait.
  if (down <= band) return {.row = index % down, .column = index / down};
  band = cdiv(down, cdiv(down, band));
  const unsigned number = index / (band * across);
  const unsigned top = number * band;
  const unsigned height = detail::least(band, down - top);
  const unsigned within = index - (top * across);
  const unsigned column = within / height;
  return {.row = top + (within % height), .column = number % 2 == 0 ? column : across - 1 - column};
}

/// The tiles of a block that stays on its multiprocessor, as in `for (unsigned tile : Persistent(count))`.
/// Blocks in a cluster of `cluster` get the same numbers.
class Persistent {
 public:
  __device__ explicit Persistent(unsigned count, unsigned cluster = 1)
      : index_(blockIdx.x / cluster), step_(gridDim.x / cluster), count_(count) {}

  [[nodiscard]] __device__ bool is_last(unsigned index) const { return index + step_ >= count_; }

  struct End {};
  [[nodiscard]] __device__ Persistent begin() const { return *this; }
  [[nodiscard]] __device__ End end() const { return {}; }
  __device__ unsigned operator*() const { return index_; }
  __device__ void operator++() { index_ += step_; }
  __device__ bool operator!=(End) const { return index_ < count_; }

 private:
  unsigned index_;
  unsigned step_;
  unsigned count_;
};

}  // namespace warptune::tile

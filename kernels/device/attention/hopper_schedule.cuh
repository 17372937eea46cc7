#pragma once

#include <warptune/hopper.cuh>

namespace tl = warptune::tile;

struct Lengths {
  int batch;
  int heads;
  int kv_heads;
  int queries;
  int keys;
};

/// A tile of BM queries.
struct Work {
  int batch;
  int head;
  int row;
  /// Of BN keys, which it goes through from the last to the first.
  int blocks;
};

/// The tiles of one block, which stays on its multiprocessor. A head's tiles run at about one time, so its
/// keys come from L2.
class Schedule {
 public:
  __device__ explicit Schedule(const Lengths& lengths)
      : lengths_(lengths),
        tiles_(tl::cdiv(lengths.queries, BM)),
        is_paired_(CAUSAL && tiles_ * lengths.batch * lengths.heads > gridDim.x),
        units_(is_paired_ ? tl::cdiv(tiles_, 2) : tiles_) {}

  /// False after the last. Causal tiles go in pairs, a long one and then a short one, so all units cost the
  /// same.
  __device__ __forceinline__ bool next(Work& work) {
    const unsigned head = unit_ / units_;
    if (head >= static_cast<unsigned>(lengths_.batch * lengths_.heads)) return false;
    const unsigned shorter = unit_ % units_;
    const unsigned tile = is_second_ ? shorter : tiles_ - 1 - shorter;
    is_second_ = is_paired_ && tile != shorter;
    if (!is_second_) unit_ += gridDim.x;
    // The tile with fewer queries is the first, which has the fewest keys if the attention is causal.
    const int last_row =
        (static_cast<int>(tile + 1) * BM) - (((static_cast<int>(tiles_) * BM) - lengths_.queries) / 64 * 64);
    const int keys = lengths_.keys - (CAUSAL ? max(lengths_.queries - last_row, 0) : 0);
    work = {.batch = static_cast<int>(head / lengths_.heads),
            .head = static_cast<int>(head % lengths_.heads),
            .row = last_row - BM,
            // Queries with no key still get a block, all masked, and so their zeros.
            .blocks = tl::cdiv(max(keys, 1), BN)};
    return true;
  }

 private:
  Lengths lengths_;
  unsigned tiles_;
  bool is_paired_;
  unsigned units_;
  unsigned unit_ = blockIdx.x;
  bool is_second_ = false;
};

#pragma once

// The consumer warp groups of attention on Hopper. Each has 64 rows. In each step it runs two products, the
// scores of the next keys and the values of the last, and then weighs the scores. The groups take turns at
// the tensor cores, so one's weighing falls into another's products. Steps run on from tile to tile.

#include <warptune/hopper.cuh>

#include "online_softmax.cuh"

constexpr int consumers = BM / 64;

using Queries = tl::SharedTile<TYPE, BM, DEPTH>;
using Keys = tl::SharedTile<TYPE, BN, DEPTH>;
using Values = tl::SharedTile<TYPE, BN, V_DEPTH>;
using Scores = tl::Accumulator<64, BN, tl::WarpGroup>;
using Sums = tl::Accumulator<64, V_DEPTH, tl::WarpGroup>;

/// `Memory` has the rings q, k and v. `Tiles` gives the work, whose blocks of keys come from the last to the
/// first. It also masks the scores, and takes the results.
template <class Memory, class Tiles>
class Consumer {
  /// Weighing can start while the last weights are still in use, if there are registers for both.
  static constexpr bool overlaps = consumers == 2 && V_DEPTH > 64 && BN <= 128;

 public:
  /// `length` is any parameter of the kernel that is never negative.
  __device__ Consumer(Memory& memory, Tiles& tiles, unsigned group, int length)
      : tiles_(tiles),
        length_(length),
        first_row_(64 * group),
        turns_(group),
        q_(memory.q),
        k_(memory.k),
        v_(memory.v) {}

  __device__ __forceinline__ void run() {
    if (!tiles_.next(work_)) return;
    take_queries();
    turns_.wait();
    start_scores(k_.next());
    turns_.pass();
    take_scores<0>(work_.blocks - 1);
    weights_ = softmax_.weigh(scores_, tiles_.scale());
    while (true) {
#pragma unroll 1
      for (int block = work_.blocks - 2; block >= 0; --block) {
        start_both();
        take_scores<1>(block);
        if (!overlaps) finish_values();
        const auto weights = softmax_.weigh(scores_, tiles_.scale());
        if (overlaps) finish_values();
        take_weights(weights);
        softmax_.rescale(sums_);
      }
      const auto done = work_;
      const auto factor = tiles_.conclude(done, softmax_);
      if (!tiles_.next(work_)) {
        start_values();
        tl::wait_for_dots(sums_);
        tiles_.send(done, sums_, factor);
        break;
      }
      take_queries();
      start_both();
      take_scores<1>(work_.blocks - 1);
      finish_values();
      tiles_.send(done, sums_, factor);
      softmax_ = {};
      weights_ = softmax_.weigh(scores_, tiles_.scale());
      sums_ = {};
    }
  }

 private:
  __device__ __forceinline__ void take_queries() { queries_ = tl::part<64, DEPTH>(q_.next(), first_row_, 0); }

  __device__ __forceinline__ void take_weights(const Scores::Of<TYPE>& weights) {
    weights_ = weights;
    if (!overlaps) return;
    // The assembler would give both the same registers, and then serialise the products. It cannot see that
    // this is 0.
    const int zero = length_ >> 31;
#pragma unroll
    for (auto& row : weights_.values) {
#pragma unroll
      for (uint32_t& pair : row) pair += zero;
    }
  }

  __device__ __forceinline__ void start_scores(const Keys& keys) {
    tl::dot_async(scores_, queries_, tl::transpose(keys), false);
  }
  __device__ __forceinline__ void start_values() { tl::dot_async(sums_, weights_, v_.next()); }

  __device__ __forceinline__ void start_both() {
    const Keys& keys = k_.next();
    turns_.wait();
    start_scores(keys);
    start_values();
    turns_.pass();
  }

  template <int Pending>
  __device__ __forceinline__ void take_scores(int block) {
    tl::wait_for_dots<Pending>(scores_);
    k_.release();
    if (block == 0) q_.release();
    tiles_.adjust(scores_, work_, block);
  }

  __device__ __forceinline__ void finish_values() {
    tl::wait_for_dots(sums_);
    v_.release();
  }

  Tiles& tiles_;
  int length_;
  unsigned first_row_;
  tl::Turns<consumers> turns_;
  decltype(Memory::q)::Reader q_;
  decltype(Memory::k)::Reader k_;
  decltype(Memory::v)::Reader v_;
  Tiles::Work work_{};
  decltype(tl::part<64, DEPTH>(*static_cast<Queries*>(nullptr), 0, 0)) queries_{};
  OnlineSoftmax<Scores> softmax_;
  Scores scores_{};
  Scores::Of<TYPE> weights_{};
  Sums sums_{};
};

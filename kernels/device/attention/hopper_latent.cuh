#pragma once

// The consumers of attention_varlen on Hopper, for values that are the start of their keys. The sums of 64
// rows are more than one warp group's registers hold. So two groups have half of the columns each, and a
// third works out the weights for both, a step ahead of them.

#include "hopper_pieces.cuh"

static_assert(BM == 64 && V_DEPTH % 128 == 0);

using Keys = tl::SharedTile<TYPE, BN, DEPTH>;
using Scores = tl::Accumulator<64, BN, tl::WarpGroup>;
/// The assembler refuses one instruction with more registers than the kernel was launched with.
constexpr int slabs = V_DEPTH > 384 ? 2 : 1;
using Sums = tl::Accumulator<64, V_DEPTH / 2 / slabs, tl::WarpGroup>;

struct Memory {
  tl::Ring<Keys, STAGES, sharers> k;
  tl::Ring<tl::SharedTile<TYPE, 64, DEPTH>, 1> q;
  /// A step's weights. There is room for the other members only in the padding after its barriers.
  [[no_unique_address]] tl::Ring<tl::SharedTile<TYPE, 64, BN>, 1> handover;
  /// They go with the weights, and are what the sums are first multiplied by. After a piece's last step, the
  /// factors for its output are handed over alone.
  float factors[64];
  PieceRing pieces;

  __device__ void put_factors(const Scores::Column& own) { tl::store(tl::View(factors, 64, 1), own); }
  [[nodiscard]] __device__ Scores::Column get_factors() const {
    return Scores::Column::from_own([&](int down, int) { return factors[Scores::row(down)]; });
  }

  __device__ void init() {
    q.init(4);
    k.init(12);
    handover.init(256, 128);
    pieces.init((3 * 128) + 32);
  }
};

__device__ __forceinline__ void weigh_keys(Memory& memory, Pieces& pieces) {
  decltype(Memory::q)::Reader queries(memory.q);
  decltype(Memory::k)::Reader keys(memory.k);
  decltype(Memory::handover)::Writer handover(memory.handover);
  for (Pieces::Work work; pieces.next(work); pieces.release()) {
    const auto& own = queries.next();
    OnlineSoftmax<Scores> softmax;
#pragma unroll 1
    for (int block = work.blocks - 1; block >= 0; --block) {
      Scores scores{};
      tl::dot_async(scores, own, tl::transpose(keys.next()), false);
      tl::wait_for_dots(scores);
      keys.release();
      if (block == 0) queries.release();
      pieces.adjust(scores, work, block);
      const auto weights = softmax.weigh(scores, pieces.scale());
      auto correction = tl::full<Scores::Column>(1);
      softmax.rescale(correction);
      const auto [stage, full] = handover.next();
      tl::store(stage, weights);
      memory.put_factors(correction);
      tl::publish_writes();
      full.arrive();
    }
    const auto factors = pieces.conclude(work, softmax);
    tl::Barrier& full = handover.next().full;
    memory.put_factors(factors);
    full.arrive();
  }
}

__device__ __forceinline__ void sum_values(Memory& memory, Pieces& pieces, int left) {
  decltype(Memory::k)::Reader keys(memory.k);
  decltype(Memory::handover)::Reader handover(memory.handover);
  for (Pieces::Work work; pieces.next(work); pieces.release()) {
    Sums sums[slabs]{};
#pragma unroll 1
    for (int block = 0; block < work.blocks; ++block) {
      using Values = tl::SharedPart<TYPE, BN, Sums::columns, Keys::span, BN * Keys::span, false>;
      unsigned char* const values = keys.next().bytes + Values::offset(0, left);
      const auto& weights = handover.next();
      const Scores::Column correction = memory.get_factors();
      if (__any_sync(~0U, correction.own(0, 0) != 1 || correction.own(1, 0) != 1)) {
#pragma unroll
        for (Sums& each : sums) each *= correction;
      }
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab)
        tl::dot_async(sums[slab], weights, Values{values + Values::offset(0, slab * Sums::columns)});
#pragma unroll
      for (Sums& each : sums) tl::wait_for_dots(each);
      keys.release();
      handover.release_by_thread();
    }
    handover.next();
    const Scores::Column factors = memory.get_factors();
    handover.release_by_thread();
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab)
      pieces.store(work, sums[slab], factors, left + (slab * Sums::columns));
  }
}

template <class Produce>
__device__ __forceinline__ void run_warp_groups(const Problem& problem, Memory& memory, Partial* partials,
                                                Produce produce) {
  const unsigned group = tl::warp_index() / 4;
  Pieces pieces(problem, memory.pieces, partials, 0);
  if (group == 3) {
    tl::shrink_registers<72>();
    WARPTUNE_INLINED produce();
  } else if (group == 2) {
    tl::shrink_registers<120>();
    weigh_keys(memory, pieces);
  } else {
    tl::grow_registers<160>();
    sum_values(memory, pieces, static_cast<int>(group) * V_DEPTH / 2);
    if constexpr (sharers > 1) tl::outlive_cluster();
  }
}

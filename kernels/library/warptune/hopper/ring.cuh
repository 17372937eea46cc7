#pragma once

#include "../tile/shared.cuh"
#include "barrier.cuh"

namespace warptune::tile {

/// `Count` stages in shared memory, which a producer fills in turn and consumer warps read in turn. With
/// `Blocks` above 1, the producers of a cluster multicast, so a stage is free only when all blocks have read
/// it.
template <class Stage, int Count, int Blocks = 1>
class Ring {
  static_assert(Count >= 1, "a Ring needs a stage; if none fits in shared memory, use smaller tiles");
  static_assert(Blocks >= 1 && Blocks <= 16, "a cluster has 1 to 16 blocks");

  struct Cursor {
    unsigned index = 0;
    unsigned lap = 0;

    __device__ __forceinline__ Cursor advance() {
      const Cursor before = *this;
      if (++index == Count) *this = {.index = 0, .lap = lap ^ 1};
      return before;
    }
  };

 public:
  /// One thread calls it, before the block or the cluster synchronises. A stage is full after `arrivals`.
  __device__ __forceinline__ void init(unsigned consumer_warps, unsigned arrivals = 1) {
#pragma unroll
    for (int index = 0; index < Count; ++index) {
      full_[index].init(arrivals);
      free_[index].init(consumer_warps * Blocks);
    }
    publish_barriers();
  }

  struct Slot {
    Stage& stage;
    Barrier& full;
  };

  /// A producing thread's place in the ring.
  class Writer {
   public:
    __device__ explicit Writer(Ring& ring) : ring_(&ring) {}

    /// Waits until the next stage is free.
    __device__ __forceinline__ void wait() const { ring_->free_[cursor_.index].wait(cursor_.lap ^ 1); }

    /// Waits, and takes it.
    __device__ __forceinline__ Slot next() {
      wait();
      const Cursor at = cursor_.advance();
      return {ring_->stages[at.index], ring_->full_[at.index]};
    }

   private:
    Ring* ring_;
    Cursor cursor_;
  };

  /// A consuming warp's place in the ring.
  class Reader {
   public:
    __device__ explicit Reader(Ring& ring) : ring_(&ring) {}

    /// Waits until the next stage is full.
    __device__ __forceinline__ const Stage& next() {
      const Cursor at = cursor_.advance();
      ring_->full_[at.index].wait(at.lap);
      return ring_->stages[at.index];
    }

    /// Frees the oldest stage that the warp holds.
    __device__ __forceinline__ void release() {
      // One lane arrives for all.
      __syncwarp();
      Barrier& barrier = ring_->free_[oldest_.advance().index];
      if (lane_index() >= Blocks) return;
      if constexpr (Blocks == 1) {
        barrier.arrive();
      } else {
        barrier.arrive_in_block(lane_index());
      }
    }

    /// The same, where `init` was given a count of threads. compute-sanitizer can follow this one.
    __device__ __forceinline__ void release_by_thread() {
      static_assert(Blocks == 1, "in a cluster, a warp releases a stage");
      ring_->free_[oldest_.advance().index].arrive();
    }

   private:
    Ring* ring_;
    Cursor cursor_;
    Cursor oldest_;
  };

  Stage stages[Count];

 private:
  Barrier full_[Count];
  Barrier free_[Count];
};

/// The most stages that a Ring can have beside `other_bytes`.
template <class Stage>
constexpr int stages_that_fit(int other_bytes, int limit = 16) {
  constexpr int for_barriers = 1024;
  return detail::least(limit,
                       (max_shared_bytes - for_barriers - other_bytes) / static_cast<int>(sizeof(Stage)));
}

}  // namespace warptune::tile

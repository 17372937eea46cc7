#pragma once

// The pieces of work that a cluster does in turn. Each is a tile, unless STREAM_K is set: the last full round
// of tiles and the remainder after it are then laid end to end, and each cluster takes as many of their
// steps.
//
// A cluster does its pieces from the last to the first. So all starts of tiles are multiplied at one time,
// and all ends at another, and share their operands in L2. A cluster with the end of a tile adds what those
// before it have left in the workspace. They did that first of all, and the GPU started them earlier, so it
// cannot wait for ever.

#include "parcel.cuh"

struct Piece {
  unsigned tile;
  int first_step;
  /// 0 once there is no more work.
  int steps;
};

class Schedule {
 public:
  __device__ explicit Schedule(const Plan& plan) : plan_(plan), tile_(own()), whole_(plan.tile_count()) {
    if (!STREAM_K || whole_ % clusters() == 0) return;
    whole_ = whole_ > clusters() ? (whole_ / clusters() - 1) * clusters() : 0;
    first_ = first_of(own());
    end_ = first_of(own() + 1);
  }

  __device__ __forceinline__ Piece next() {
    if (tile_ < whole_) {
      tile_ += clusters();
      return {tile_ - clusters(), plan_.first_step(), plan_.steps()};
    }
    if (!STREAM_K || end_ == first_) return {};
    const int steps = steps_of_next();
    end_ -= steps;
    return {whole_ + (end_ / plan_.steps()), static_cast<int>(end_ % plan_.steps()), steps};
  }

  [[nodiscard]] __device__ __forceinline__ int steps_of_next() const {
    if (tile_ < whole_) return plan_.steps();
    if (!STREAM_K || end_ == first_) return 0;
    return static_cast<int>(min(end_ - first_, ((end_ - 1) % plan_.steps()) + 1));
  }

  /// Returns whether the sums are now those of the whole tile. `rows` of them lie within C.
  __device__ __forceinline__ bool complete(Sums& sums, const Piece& piece, void* workspace, int rows) const {
    if (!STREAM_K) return true;
    const bool is_needed = Sums::row(0) < rows;
    if (piece.first_step + piece.steps < plan_.steps()) {
      const Parcel parcel(workspace, blockIdx.x);
      parcel.leave(sums, is_needed);
      if (tl::lane_index() == 0) parcel.announce(0);
      __syncwarp();
      return false;
    }
    if (piece.first_step == 0) return true;
    // Each lane looks after one of the clusters before this. The spec allows no more with a part of one tile.
    const unsigned back = tl::lane_index() + 1;
    const bool has_part = back <= own() && first_of(own() - back + 1) > first_ - piece.first_step;
    if (has_part) Parcel(workspace, blockIdx.x - (back * cluster)).wait(0);
    __syncwarp();
    const unsigned parts = __popc(__ballot_sync(~0U, has_part));
#pragma unroll 1
    for (unsigned part = 1; part <= parts; ++part) {
      if (is_needed) Parcel(workspace, blockIdx.x - (part * cluster)).add_to(sums);
    }
    __syncwarp();
    return true;
  }

 private:
  static_assert(!STREAM_K || SPLIT == 1, "stream-K divides the depth in its own way");

  __device__ static unsigned own() { return blockIdx.x / (sharers * SPLIT); }
  __device__ static unsigned clusters() { return gridDim.x / (sharers * SPLIT); }

  [[nodiscard]] __device__ unsigned first_of(unsigned index) const {
    return (plan_.tile_count() - whole_) * plan_.steps() * index / clusters();
  }

  const Plan& plan_;
  unsigned tile_;
  /// The tiles that are not divided.
  unsigned whole_;
  // Of the steps of the others, those that are still to do.
  unsigned first_ = 0;
  unsigned end_ = 0;
};

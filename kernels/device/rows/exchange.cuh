#pragma once

#include <warptune/tile.cuh>
#if CLUSTER > 1
#include <warptune/hopper.cuh>
#endif

#include "merge.cuh"

namespace tl = warptune::tile;

constexpr int all_warps = CLUSTER * NUM_WARPS;

/// Gives every warp of the cluster the merger of all their summaries.
template <class Summaries>
class Exchange {
 public:
  __device__ __forceinline__ void open() {
#if CLUSTER > 1
    if (threadIdx.x == 0) {
      landed_.init(1);
      landed_.arrive_expecting(sizeof slots_);
      tl::publish_barriers();
    }
    __syncwarp();
    tl::cluster_arrive_relaxed();
#endif
  }

  __device__ __forceinline__ Summaries swap(const Summaries& own, unsigned part, Summaries::element nothing) {
    const unsigned lane = tl::lane_index();
#if CLUSTER > 1
    tl::cluster_wait();
#pragma unroll
    for (int row = 0; row < Summaries::rows; ++row) {
      if (lane < CLUSTER) tl::send_to_block(lane, slots_[row][part], own.values[row][0], landed_);
    }
    landed_.wait(0);
#else
#pragma unroll
    for (int row = 0; row < Summaries::rows; ++row) {
      if (lane == 0) slots_[row][part] = own.values[row][0];
    }
    __syncthreads();
#endif
    const auto gather = [&](int row, int) {
      auto result = lane < all_warps ? slots_[row][lane] : nothing;
#pragma unroll
      for (int first = 32; first < all_warps; first += 32) result = merge(result, slots_[row][first + lane]);
      return result;
    };
    return tl::finish_rows(Summaries::from_own(gather), Merge());
  }

 private:
  static_assert(all_warps < 32 || all_warps % 32 == 0);
  Summaries::element slots_[Summaries::rows][all_warps];
#if CLUSTER > 1
  tl::Barrier landed_;
#endif
};

#pragma once

// Sums that pass from block to block through a workspace, each warp's to the warps at the same place.

#include "hopper_plan.cuh"

class Parcel {
 public:
  /// Each has a flag of its own, which it takes down again.
  static constexpr int most_readers = 8;

  __device__ __forceinline__ Parcel(void* workspace, unsigned block) {
    unsigned thread = threadIdx.x;
    // Else the addresses are worked out before the products, and take their registers.
    asm volatile("" : "+r"(thread));
    flags_ = static_cast<uint64_t*>(workspace) + (((block * 16) + (thread / 32)) * most_readers);
    quads_ = reinterpret_cast<float4*>(static_cast<char*>(workspace) + flag_bytes) +
             ((((block * consumer_warps) + (thread / 32)) * quads * 32) + (thread % 32));
  }

  __device__ __forceinline__ void leave(Sums& sums, bool is_needed) const {
    if (is_needed) {
#pragma unroll
      for (int index = 0; index < quads; ++index) __stcg(quads_ + (32 * index), quad_of(sums, index));
    }
    __syncwarp();
  }

  // One lane does these for its warp.
  __device__ __forceinline__ void announce(unsigned reader) const {
    asm volatile("st.release.gpu.u64 [%0], %1;" ::"l"(flags_ + reader), "l"(ready) : "memory");
  }
  __device__ __forceinline__ void wait(unsigned reader) const {
    for (uint64_t flag = 0; flag != ready;)
      asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(flag) : "l"(flags_ + reader) : "memory");
    flags_[reader] = 0;
  }

  /// Adds all columns, or slice number `slice` of them.
  template <class Slice>
  __device__ __forceinline__ void add_to(Slice& sums, unsigned slice = 0) const {
    constexpr int across = Slice::own_columns / 4;
#pragma unroll
    for (int index = 0; index < Slice::own_rows * across; ++index) {
      const unsigned place = (index / across * (Sums::own_columns / 4)) + (slice * across) + (index % across);
      add_quad(sums, index, __ldcg(quads_ + (32 * place)));
    }
  }

 private:
  /// For 256 blocks of 16 warps. They come first, where no configuration keeps sums.
  static constexpr int flag_bytes = 256 * 16 * most_readers * sizeof(uint64_t);
  /// No other memory is likely to hold this, and each launch takes it away again. So the workspace need not
  /// be cleared, which would cost a launch.
  static constexpr uint64_t ready = 0xFFD7'5EA7'FFB3'C91D;

  uint64_t* flags_;
  float4* quads_;
};

/// For a split among clusters. Each block gets the total of one slice of the tile's columns. They wait for
/// each other, but are at most 16 in a row, so the GPU has room for them all.
template <class Slice>
__device__ __forceinline__ Slice swap_slices(Sums& sums, void* workspace, int rows) {
  static_assert(SPLIT * Slice::columns == Sums::columns && Slice::columns % 16 == 0 &&
                SPLIT <= Parcel::most_readers && sharers <= 2);
  const bool is_needed = Sums::row(0) < rows;
  const unsigned rank = Plan::split_rank();
  const auto parcel_of = [&](unsigned other) {
    return Parcel(workspace, blockIdx.x + ((other - rank) * sharers));
  };
  parcel_of(rank).leave(sums, is_needed);
  if (tl::lane_index() < SPLIT) {
    parcel_of(rank).announce(tl::lane_index());
    parcel_of(tl::lane_index()).wait(rank);
  }
  __syncwarp();
  Slice total{};
  if (is_needed) {
#pragma unroll
    for (unsigned other = 0; other < SPLIT; ++other) parcel_of(other).add_to(total, rank);
  }
  return total;
}

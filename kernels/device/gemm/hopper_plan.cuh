#pragma once

// How the GEMMs on Hopper divide their work. A block stays on its multiprocessor and goes through BM x BN
// tiles of C. Its last warp group has TMA fill a ring of stages, and each of the others multiplies its rows.
//
// In a cluster, CLUSTER_M blocks take tiles below each other, and each loads a share of B for all. CLUSTER_N
// blocks side by side share A. Or else SPLIT blocks divide the depth of one tile.

#include <warptune/hopper.cuh>

namespace tl = warptune::tile;

constexpr int consumers = (NUM_WARPS / 4) - 1;
constexpr int consumer_warps = 4 * consumers;
constexpr int own_rows = BM / consumers;
constexpr int sharers = CLUSTER_M * CLUSTER_N;
constexpr int cluster = sharers * SPLIT;
static_assert(sharers == 1 || SPLIT == 1, "a cluster either shares operands or splits the depth");

using Sums = tl::Accumulator<own_rows, BN, tl::WarpGroup>;

struct Place {
  int batch;
  int row;
  int column;
};

class Plan {
 public:
  /// `all_steps` is the depth, in stages.
  __device__ Plan(int rows, int columns, int all_steps, unsigned batches)
      : down_(tl::cdiv<unsigned>(rows, BM * CLUSTER_M)),
        across_(tl::cdiv<unsigned>(columns, BN * CLUSTER_N)),
        batches_(batches),
        rows_(rows),
        first_step_(all_steps * split_rank() / SPLIT),
        steps_((all_steps * (split_rank() + 1) / SPLIT) - first_step_) {}

  __device__ static unsigned split_rank() { return blockIdx.x % SPLIT; }

  [[nodiscard]] __device__ tl::Persistent tiles() const {
    return tl::Persistent(down_ * across_ * batches_, cluster);
  }
  [[nodiscard]] __device__ int first_step() const { return first_step_; }
  [[nodiscard]] __device__ int steps() const { return steps_; }

  [[nodiscard]] __device__ __forceinline__ Place place(unsigned tile) const {
    const unsigned batch = batches_ == 1 ? 0 : tile / (down_ * across_);
    const tl::Position at =
        tl::banded(tile - (batch * down_ * across_), down_, across_, 2048 / (BM * CLUSTER_M));
    return {.batch = static_cast<int>(batch),
            .row = static_cast<int>(((at.row * CLUSTER_M) + b_share()) * BM),
            .column = static_cast<int>(((at.column * CLUSTER_N) + a_share()) * BN)};
  }

  /// TMA takes time to fill rows with zeros, so a box has no more than A. Other rows give sums that go
  /// nowhere.
  [[nodiscard]] __device__ int a_rows() const { return CLUSTER_N == 1 ? min(rows_, BM) : BM; }

  // An operand that is read only once need not push anything else out of L2.
  [[nodiscard]] __device__ tl::Access a_access() const {
    return across_ * batches_ == 1 ? tl::streaming : tl::plain_access;
  }
  [[nodiscard]] __device__ tl::Access b_access() const {
    return down_ * batches_ == 1 ? tl::streaming : tl::plain_access;
  }

  // A block's place among those that share an operand with it, and their ranks as bits.
  __device__ static unsigned b_share() { return blockIdx.x % CLUSTER_M; }
  __device__ static unsigned a_share() { return blockIdx.x / CLUSTER_M % CLUSTER_N; }
  __device__ static uint16_t b_sharers() { return ((1 << CLUSTER_M) - 1) << (a_share() * CLUSTER_M); }
  __device__ static uint16_t a_sharers() {
    return (((1 << sharers) - 1) / ((1 << CLUSTER_M) - 1)) << b_share();
  }

 private:
  unsigned down_;
  unsigned across_;
  unsigned batches_;
  int rows_;
  int first_step_;
  int steps_;
};

/// Sets up the ring, and returns when all who use it can.
template <class Ring>
__device__ __forceinline__ void start(Ring& ring, unsigned arrivals, const CUtensorMap& a_map,
                                      const CUtensorMap& b_map, const CUtensorMap& c_map) {
  const unsigned warp = tl::warp_index();
  if (warp == 1 && tl::is_elected()) {
    tl::prefetch(a_map);
    tl::prefetch(b_map);
    tl::prefetch(c_map);
  }
  if (warp == 0 && tl::is_elected()) ring.init(consumer_warps, arrivals);
  if constexpr (sharers > 1) tl::cluster_arrive_relaxed();
  __syncthreads();
  if constexpr (sharers > 1) tl::cluster_wait();
}

/// Adds up the blocks' parts of a split sum, through stages that are no longer needed. The warps at one place
/// in their blocks take turns to get the total. Returns whether this one did. `rows` of its tile lie within
/// C.
template <class Ring>
__device__ __forceinline__ bool gather_split(Sums& sums, Ring& ring, int rows) {
  if constexpr (SPLIT > 1) {
    constexpr int count = Sums::own_rows * Sums::own_columns / 4;
    static_assert(sizeof(ring.stages) >= BM * BN * sizeof(float), "the stages cannot hold a tile of sums");
    const unsigned warp = threadIdx.x / 32;
    auto* const parts = reinterpret_cast<float4*>(ring.stages) + (warp * count * 32) + tl::lane_index();
    const auto four = [&](int index) {
      return &sums.values[4 * index / Sums::own_columns][4 * index % Sums::own_columns];
    };
    const bool is_needed = Sums::row(0) < rows;
    const bool is_gatherer = warp % SPLIT == Plan::split_rank();
    tl::Team<consumer_warps>::sync();
    if (is_needed && !is_gatherer) {
#pragma unroll
      for (int index = 0; index < count; ++index)
        parts[32 * index] = {four(index)[0], four(index)[1], four(index)[2], four(index)[3]};
    }
    __syncwarp();
    tl::cluster_sync();
    if (is_needed && is_gatherer) {
#pragma unroll 1
      for (unsigned other = 1; other < SPLIT; ++other) {
        const float4* theirs = &tl::in_block((warp + other) % SPLIT, *parts);
#pragma unroll
        for (int index = 0; index < count; ++index) {
          const float4 part = theirs[32 * index];
          four(index)[0] += part.x;
          four(index)[1] += part.y;
          four(index)[2] += part.z;
          four(index)[3] += part.w;
        }
      }
    }
    __syncwarp();
    return is_gatherer;
  }
  return true;
}

/// A block's shared memory must outlive what the others do to it.
__device__ __forceinline__ void finish() {
  if constexpr (cluster > 1) {
    __syncwarp();
    tl::cluster_arrive_relaxed();
    tl::cluster_wait();
  }
}

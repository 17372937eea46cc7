#pragma once

// How the GEMMs on Hopper divide their work. A block stays on its multiprocessor and goes through BM x BN
// tiles of C. Its last warp group has TMA fill a ring of stages, and each of the others multiplies its rows.
//
// In a cluster, CLUSTER_M blocks take tiles below each other, and each loads a share of B for all. CLUSTER_N
// blocks side by side share A. SPLIT blocks divide the depth of one tile. They form a cluster too, unless
// they are in clusters that share operands.
//
// With SWAP, the sums are the transpose of the tile. wgmma takes 64 rows at a time, but any multiple of 8
// columns, so BM can then follow M closely.

#include <warptune/hopper.cuh>

namespace tl = warptune::tile;

constexpr int consumers = (NUM_WARPS / 4) - 1;
constexpr int consumer_warps = 4 * consumers;
constexpr int own_rows = (SWAP ? BN : BM) / consumers;
constexpr int sharers = CLUSTER_M * CLUSTER_N;
constexpr int cluster = sharers > 1 ? sharers : SPLIT;
constexpr bool splits_among_clusters = sharers > 1 && SPLIT > 1;

using Sums = tl::Accumulator<own_rows, SWAP ? BM : BN, tl::WarpGroup>;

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

  __device__ static unsigned split_rank() { return blockIdx.x / sharers % SPLIT; }

  [[nodiscard]] __device__ unsigned tile_count() const { return down_ * across_ * batches_; }
  [[nodiscard]] __device__ tl::Persistent tiles() const {
    return tl::Persistent(tile_count(), sharers * SPLIT);
  }
  [[nodiscard]] __device__ int first_step() const { return first_step_; }
  [[nodiscard]] __device__ int steps() const { return steps_; }

  [[nodiscard]] __device__ __forceinline__ Place place(unsigned tile) const {
    const unsigned batch = batches_ == 1 ? 0 : tile / (down_ * across_);
    const tl::Position at = tl::banded(tile - (batch * down_ * across_), down_, across_, band);
    return {.batch = static_cast<int>(batch),
            .row = static_cast<int>(((at.row * CLUSTER_M) + b_share()) * BM),
            .column = static_cast<int>(((at.column * CLUSTER_N) + a_share()) * BN)};
  }

  /// TMA takes time to fill rows with zeros, so a box has no more than A. Other rows give sums that go
  /// nowhere.
  [[nodiscard]] __device__ int a_rows() const { return CLUSTER_N == 1 ? min(rows_, BM) : BM; }

  // An operand that all its tiles read at about the same time need not push anything else out of L2. Where
  // few tiles share a row of A, it would be gone before the last of them came.
  [[nodiscard]] __device__ tl::Access a_access() const {
    const bool is_at_once = is_in_step && across_ >= 16 && tile_count() * sharers <= gridDim.x;
    return batches_ == 1 && (across_ == 1 || is_at_once) ? tl::streaming : tl::plain_access;
  }
  [[nodiscard]] __device__ tl::Access b_access() const {
    return batches_ == 1 && down_ <= (is_in_step ? band : 1) ? tl::streaming : tl::plain_access;
  }

  // A block's place among those that share an operand with it, and their ranks as bits.
  __device__ static unsigned b_share() { return blockIdx.x % CLUSTER_M; }
  __device__ static unsigned a_share() { return blockIdx.x / CLUSTER_M % CLUSTER_N; }
  __device__ static uint16_t b_sharers() { return ((1 << CLUSTER_M) - 1) << (a_share() * CLUSTER_M); }
  __device__ static uint16_t a_sharers() {
    return (((1 << sharers) - 1) / ((1 << CLUSTER_M) - 1)) << b_share();
  }

 private:
  /// The tiles below each other that go before the next column.
  static constexpr unsigned band = 2048 / (BM * CLUSTER_M);
  /// All blocks are at about the same depth.
  static constexpr bool is_in_step = SPLIT == 1 && !STREAM_K;

  unsigned down_;
  unsigned across_;
  unsigned batches_;
  int rows_;
  int first_step_;
  int steps_;
};

/// A thread's sums, as they go to another block.
constexpr int quads = Sums::own_rows * Sums::own_columns / 4;

template <class Tile>
__device__ __forceinline__ float* first_of_quad(Tile& sums, int index) {
  return &sums.values[4 * index / Tile::own_columns][4 * index % Tile::own_columns];
}

__device__ __forceinline__ float4 quad_of(Sums& sums, int index) {
  const float* first = first_of_quad(sums, index);
  return {first[0], first[1], first[2], first[3]};
}

template <class Tile>
__device__ __forceinline__ void add_quad(Tile& sums, int index, const float4 quad) {
  float* first = first_of_quad(sums, index);
  first[0] += quad.x;
  first[1] += quad.y;
  first[2] += quad.z;
  first[3] += quad.w;
}

/// Sets up the ring, and returns when all who use it can.
template <class Ring, class... Maps>
__device__ __forceinline__ void start(Ring& ring, unsigned arrivals, const Maps&... maps) {
  const unsigned warp = tl::warp_index();
  if (warp == 1 && tl::is_elected()) (tl::prefetch(maps), ...);
  if (warp == 0 && tl::is_elected()) ring.init(consumer_warps, arrivals);
  tl::sync_after_init<sharers>();
}

/// Adds up the blocks' parts of a split sum, through stages that are no longer needed. The warps at one place
/// in their blocks take turns to get the total. Returns whether this one did. `rows` of its tile lie within
/// C.
template <class Ring>
__device__ __forceinline__ bool gather_split(Sums& sums, Ring& ring, int rows) {
  if constexpr (SPLIT > 1 && !splits_among_clusters) {
    static_assert(sizeof(ring.stages) >= BM * BN * sizeof(float), "the stages cannot hold a tile of sums");
    const unsigned warp = threadIdx.x / 32;
    auto* const parts = reinterpret_cast<float4*>(ring.stages) + (warp * quads * 32) + tl::lane_index();
    const bool is_needed = Sums::row(0) < rows;
    const bool is_gatherer = warp % SPLIT == Plan::split_rank();
    tl::sync_groups<consumers>();
    if (is_needed && !is_gatherer) {
#pragma unroll
      for (int index = 0; index < quads; ++index) parts[32 * index] = quad_of(sums, index);
    }
    __syncwarp();
    tl::cluster_sync();
    if (is_needed && is_gatherer) {
#pragma unroll 1
      for (unsigned other = 1; other < SPLIT; ++other) {
        const float4* theirs = &tl::in_block((warp + other) % SPLIT, *parts);
#pragma unroll
        for (int index = 0; index < quads; ++index) add_quad(sums, index, theirs[32 * index]);
      }
    }
    __syncwarp();
    return is_gatherer;
  }
  return true;
}

/// A block's shared memory must outlive what the others do to it.
__device__ __forceinline__ void finish() {
  if constexpr (cluster > 1) tl::outlive_cluster();
}

// C = A * transpose(B) on Hopper. Each block stays on its multiprocessor and works through BM x BN tiles of
// C. One warp group has TMA fill a ring of stages, and one or two others multiply what has arrived. The
// blocks of a cluster take tiles below each other, so each loads a share of B for all of them.

#include "hopper.cuh"
#include "wgmma.cuh"

using namespace hopper;

constexpr int depth = 64;  // A row of 128 bytes, which is one span of the swizzle.
constexpr int row_bytes = depth * sizeof(TYPE);
constexpr int consumers = (NUM_WARPS / 4) - 1;
constexpr int slabs = BM / consumers / 64;  // A consumer's 64-row products.
constexpr int a_bytes = BM * row_bytes;
constexpr int stage_bytes = (BM + BN) * row_bytes;

// Each consumer warp sends its rows of C out through two small buffers of its own, so warps never wait for
// each other between tiles.
constexpr int box_columns = BN % 64 == 0 ? 64 : 32;
constexpr int box_bytes = 16 * 64 * sizeof(TYPE);
constexpr int outbox_bytes = 4 * consumers * 2 * box_bytes;

constexpr int most_stages = 12;
constexpr int stages_that_fit = ((227 * 1024) - outbox_bytes - (16 * most_stages)) / stage_bytes;
constexpr int stages = stages_that_fit < most_stages ? stages_that_fit : most_stages;

/// A position in the ring. A stage is full when its loads have landed, and free when every warp of the
/// cluster has read it.
struct Ring {
  uint32_t base;
  uint32_t stage = 0;
  uint32_t lap = 0;

  [[nodiscard]] __device__ uint32_t a() const { return base + (stage * stage_bytes); }
  [[nodiscard]] __device__ uint32_t b() const { return a() + a_bytes; }
  [[nodiscard]] __device__ uint32_t outboxes() const { return base + (stages * stage_bytes); }
  [[nodiscard]] __device__ uint32_t full() const { return outboxes() + outbox_bytes + (16 * stage); }
  [[nodiscard]] __device__ uint32_t free() const { return full() + 8; }

  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    lap ^= 1;
  }
};

/// Calls `visit(row, column)` for this block's tiles. Clusters go down bands of 2048 rows, column by column,
/// so that the tiles at work at one time share most of their inputs in L2.
template <class Visit>
__device__ __forceinline__ void for_each_tile(int rows, int columns, Visit visit) {
  constexpr unsigned band = 2048 / (BM * CLUSTER);
  const unsigned down = (rows + (BM * CLUSTER) - 1) / (BM * CLUSTER);
  const unsigned across = (columns + BN - 1) / BN;
  for (unsigned tile = blockIdx.x / CLUSTER; tile < down * across; tile += gridDim.x / CLUSTER) {
    const unsigned top = tile / (band * across) * band;
    const unsigned height = min(band, down - top);
    const unsigned within = tile - (top * across);
    visit(static_cast<int>((((top + (within % height)) * CLUSTER) + (blockIdx.x % CLUSTER)) * BM),
          static_cast<int>(within / height * BN));
  }
}

__device__ __forceinline__ void produce(Ring& ring, const CUtensorMap& a_map, const CUtensorMap& b_map,
                                        int row, int column, int k) {
  for (int first = 0; first < k; first += depth, ring.advance()) {
    barrier_wait(ring.free(), ring.lap ^ 1);
    barrier_arrive_expecting(ring.full(), stage_bytes);
    load_box(ring.a(), a_map, row, first, ring.full());
    if constexpr (CLUSTER == 1) {
      load_box(ring.b(), b_map, column, first, ring.full());
    } else {
      const int share = static_cast<int>(blockIdx.x % CLUSTER) * (BN / CLUSTER);
      multicast_box(ring.b() + (share * row_bytes), b_map, column + share, first, ring.full(),
                    (1 << CLUSTER) - 1);
    }
  }
}

__device__ __forceinline__ void release(uint32_t barrier) {
  const unsigned lane = threadIdx.x % 32;
  if (lane >= CLUSTER) return;
  if constexpr (CLUSTER == 1) {
    barrier_arrive(barrier);
  } else {
    barrier_arrive_at(barrier, lane);
  }
}

__device__ __forceinline__ void issue_stage(const Ring& ring, int first_row, float (&sums)[slabs][BN / 2],
                                            bool keep) {
  barrier_wait(ring.full(), ring.lap);
  const uint64_t a = operand_at(ring.a() + (first_row * row_bytes));
  const uint64_t b = operand_at(ring.b());
  wgmma_begin();
#pragma unroll
  for (int step = 0; step < depth / 16; ++step) {
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab) {
      // An operand counts in units of 16 bytes.
      const int along = step * 16 * static_cast<int>(sizeof(TYPE)) / 16;
      wgmma<TYPE>(sums[slab], a + (slab * 64 * row_bytes / 16) + along, b + along, keep || step > 0);
    }
  }
  wgmma_commit();
}

/// A stage is released one step late, so that the tensor cores always have the next product queued.
__device__ __forceinline__ void multiply(Ring& ring, int first_row, int k, float (&sums)[slabs][BN / 2]) {
  uint32_t previous = 0;
#pragma unroll 1
  for (int first = 0; first < k; first += depth, ring.advance()) {
    issue_stage(ring, first_row, sums, first > 0);
    wgmma_wait<1>();
    if (first > 0) release(previous);
    previous = ring.free();
  }
  wgmma_wait<0>();
  release(previous);
#pragma unroll
  for (auto& slab : sums) pin(slab);
}

__device__ __forceinline__ uint32_t round_pair(float low, float high) {
  uint32_t pair = 0;
  if constexpr (is_half<TYPE>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

/// Stores a warp's 16 rows of a slab, a box at a time. TMA leaves out what lies outside C.
__device__ __forceinline__ void store(const CUtensorMap& c_map, int row, int column,
                                      const float (&sums)[BN / 2], uint32_t outboxes, uint32_t& turn) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned line = lane % 16;
  const unsigned swizzle = box_columns == 64 ? line % 8 : line / 2 % 4;
#pragma unroll
  for (int first = 0; first < BN; first += box_columns) {
    const uint32_t outbox = outboxes + (turn++ % 2 * box_bytes);
    if (lane == 0) wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int piece = 0; piece < box_columns / 16; ++piece) {
      const float* own = &sums[(first / 2) + (8 * piece)];
      store_matrices(
          outbox + (line * box_columns * sizeof(TYPE)) + (16 * (((2 * piece) + (lane / 16)) ^ swizzle)),
          {round_pair(own[0], own[1]), round_pair(own[2], own[3]), round_pair(own[4], own[5]),
           round_pair(own[6], own[7])});
    }
    fence_for_copy();
    __syncwarp();
    if (lane == 0) store_box(c_map, row, column + first, outbox);
  }
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1) __cluster_dims__(CLUSTER, 1, 1)
    gemm_hopper(const __grid_constant__ CUtensorMap a_map, const __grid_constant__ CUtensorMap b_map,
                const __grid_constant__ CUtensorMap c_map, int M, int N, int K) {
  extern __shared__ __align__(1024) unsigned char memory[];
  Ring ring{shared_address(memory)};
  // Through a shuffle, so that ptxas knows it to be the same across the warp.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);

  if (threadIdx.x < stages) {
    const Ring own{ring.base, threadIdx.x};
    barrier_init(own.full(), 1);
    barrier_init(own.free(), 4 * consumers * CLUSTER);
    barrier_init_fence();
  } else if (threadIdx.x == 32) {
    prefetch_map(a_map);
    prefetch_map(b_map);
    prefetch_map(c_map);
  }
  if constexpr (CLUSTER == 1) {
    __syncthreads();
  } else {
    cluster_sync();
  }

  if (warp < 4) {
    if constexpr (consumers > 1) give_up_registers<40>();
    if (threadIdx.x == 0)
      for_each_tile(M, N, [&](int row, int column) { produce(ring, a_map, b_map, row, column, K); });
  } else {
    if constexpr (consumers > 1) claim_registers<232>();
    const int first_row = ((warp / 4) - 1) * slabs * 64;
    uint32_t turn = 0;
    float sums[slabs][BN / 2] = {};
    for_each_tile(M, N, [&](int row, int column) __attribute__((always_inline)) {
      multiply(ring, first_row, K, sums);
#pragma unroll
      for (int slab = 0; slab < slabs; ++slab) {
        store(c_map, row + first_row + (64 * slab) + (16 * (warp % 4)), column, sums[slab],
              ring.outboxes() + ((warp - 4) * 2 * box_bytes), turn);
      }
    });
    if (threadIdx.x % 32 == 0) wait_for_stores<0>();
  }
  // A block's barriers must outlive the other block's last arrivals at them.
  if constexpr (CLUSTER > 1) cluster_sync();
}

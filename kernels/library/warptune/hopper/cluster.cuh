#pragma once

// Clusters of blocks that run together and reach each other's shared memory. A block must have started
// before another touches its memory, and must not end while another still does.

#include "barrier.cuh"

namespace warptune::tile {

/// Publishes this thread's writes to those that get past `cluster_wait`.
__device__ __forceinline__ void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
/// Publishes nothing, and so does not wait for the thread's stores.
__device__ __forceinline__ void cluster_arrive_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
/// Waits until every thread of the cluster has arrived or ended.
__device__ __forceinline__ void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

__device__ __forceinline__ void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

/// After it, all `Blocks` of a cluster may use the barriers that any has initialised and published.
template <int Blocks>
__device__ __forceinline__ void sync_after_init() {
  if constexpr (Blocks > 1) cluster_arrive_relaxed();
  __syncthreads();
  if constexpr (Blocks > 1) cluster_wait();
}

/// For a warp's end. It keeps the block's shared memory until no other block can touch it.
__device__ __forceinline__ void outlive_cluster() {
  __syncwarp();
  cluster_arrive_relaxed();
  cluster_wait();
}

/// The same variable of shared memory in another block of the cluster.
template <class Variable>
__device__ __forceinline__ Variable& in_block(unsigned rank, Variable& variable) {
  Variable* remote;
  asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(&variable), "r"(rank));
  return *remote;
}

/// Writes a value to the same variable in another block, whose barrier counts the bytes as they land. Unlike
/// `cluster_arrive`, it does not wait for the thread's other loads and stores.
template <class Value>
__device__ __forceinline__ void send_to_block(unsigned rank, Value& variable, const Value& value,
                                              Barrier& barrier) {
  static_assert(sizeof(Value) % 4 == 0 && alignof(Value) >= 4, "send_to_block takes words of 4 bytes");
  uint32_t words[sizeof(Value) / 4];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned index = 0; index < sizeof(Value) / 4; ++index) {
    asm volatile(
        "{ .reg .b32 target, counter;\n"
        "mapa.shared::cluster.u32 target, %0, %2;\n"
        "mapa.shared::cluster.u32 counter, %1, %2;\n"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [target], %3, [counter]; }" ::"r"(
            detail::shared_address(&variable) + (4 * index)),
        "r"(barrier.address()), "r"(rank), "r"(words[index])
        : "memory");
  }
}

}  // namespace warptune::tile

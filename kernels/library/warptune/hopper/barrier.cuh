#pragma once

#include "../tile/team.cuh"

namespace warptune::tile {

/// True in one lane of the warp, always the same. The assembler then knows that there is only one, which
/// spares it a loop around each use of TMA.
__device__ __forceinline__ bool is_elected() {
  uint32_t elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }" : "=r"(elected));
  return elected != 0;
}

/// An mbarrier in shared memory. A phase ends when all arrivals, and all the bytes that it expects, have
/// come.
class Barrier {
 public:
  /// One thread calls it, and `publish_barriers`, before the block or the cluster synchronises.
  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  /// Arrives at the same barrier in another block of the cluster.
  __device__ void arrive_in_block(unsigned rank) {
    asm volatile(
        "{ .reg .b32 remote;\n"
        "mapa.shared::cluster.u32 remote, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(address()),
        "r"(rank)
        : "memory");
  }

  /// Arrives, and holds the phase open until TMA has brought this many bytes.
  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }

  /// Arrives later, when this thread's `copy_async` calls so far have finished.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address()) : "memory");
  }

  /// Waits for the phase of this parity to end. On a new barrier, parity 1 counts as ended.
  __device__ void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

  [[nodiscard]] __device__ uint32_t address() const { return detail::shared_address(&state_); }

 private:
  uint64_t state_;
};

/// Lets TMA and the cluster see the barriers that this thread has initialised.
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

}  // namespace warptune::tile

#pragma once

// Warp groups with jobs of their own.

#include "../tile/team.cuh"

// A role can be too long for LLVM to inline by choice, and a call would serialise its products.
#ifdef __clang__
#define WARPTUNE_INLINED [[clang::always_inline]]
#else
#define WARPTUNE_INLINED
#endif

namespace warptune::tile {

/// Changes how many registers each thread of the warp group has. More are waited for, until others of the
/// block have given them up.
template <int Count>
__device__ __forceinline__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ __forceinline__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Runs `produce()` in the block's last warp group, and `consume(group)` in each of the others. The producers
/// give all but `ProducerRegisters` to the consumers. The kernel needs `__launch_bounds__(32 * NUM_WARPS,
/// 1)`.
template <int ProducerRegisters = 40, class Produce, class Consume>
__device__ __forceinline__ void run_roles(Produce produce, Consume consume) {
  constexpr int warps = detail::block_warps<ProducerRegisters>;
  static_assert(warps % 4 == 0 && warps >= 8,
                "roles take two or more whole warp groups; set num_warps to 8, 12 or 16");
  static_assert(ProducerRegisters % 8 == 0 && ProducerRegisters >= 24,
                "a thread keeps a multiple of 8 registers, from 24");
  constexpr int consumers = (warps / 4) - 1;
  // What the block was launched with, which is all that there is to share.
  constexpr int registers = 512 / (consumers + 1) / 8 * 8 * (consumers + 1);
  const unsigned group = warp_index() / 4;
  if (group == consumers) {
    if constexpr (consumers > 1) shrink_registers<ProducerRegisters>();
    WARPTUNE_INLINED produce();
  } else {
    if constexpr (consumers > 1) grow_registers<(registers - ProducerRegisters) / consumers / 8 * 8>();
    WARPTUNE_INLINED consume(group);
  }
}

/// Waits for the first `Groups` warp groups. It uses the hardware barrier 7, which no WarpGroup has.
template <int Groups>
__device__ __forceinline__ void sync_groups() {
  asm volatile("bar.sync 7, %0;" ::"n"(128 * Groups) : "memory");
}

/// Lets the first `Groups` warp groups take turns at something, such as the tensor cores, so that one's other
/// work falls into the others' turns. Each must take as many. It uses the hardware barriers from 8.
template <int Groups>
class Turns {
  static_assert(Groups >= 1 && Groups <= 7, "at most 7 warp groups take turns");

 public:
  __device__ explicit Turns(unsigned group) : own_(first + group), next_(first + ((group + 1) % Groups)) {
    if (group == Groups - 1) pass();
  }

  __device__ __forceinline__ void wait() const {
    if constexpr (Groups > 1) asm volatile("bar.sync %0, 256;" ::"r"(own_) : "memory");
  }
  __device__ __forceinline__ void pass() const {
    if constexpr (Groups > 1) asm volatile("bar.arrive %0, 256;" ::"r"(next_) : "memory");
  }

 private:
  static constexpr unsigned first = 8;
  unsigned own_;
  unsigned next_;
};

}  // namespace warptune::tile

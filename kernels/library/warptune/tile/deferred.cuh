#pragma once

// On the CPU, an asynchronous copy or product lands only at its wait, and its target holds NaN until then. So
// a missing wait shows there as it does on a GPU. runtime/src/cpu/abi.hpp describes these functions.

#ifdef WARPTUNE_CPU
extern "C" {
__device__ void warptune_cpu_defer(unsigned queue, void* target, const void* value, unsigned bytes,
                                   void (*finish)(void* value, const void* operands), const void* operands,
                                   unsigned operand_bytes);
__device__ void warptune_cpu_commit(unsigned queue);
__device__ void warptune_cpu_land(unsigned queue, unsigned pending);
}

namespace warptune::tile::detail {
inline constexpr unsigned copy_queue = 0;
inline constexpr unsigned product_queue = 1;
}  // namespace warptune::tile::detail
#endif

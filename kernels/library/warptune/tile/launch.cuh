#pragma once

namespace warptune::tile {

/// For a kernel that is launched with `pdl`, before it touches global memory. Waits until the kernel before
/// it on its stream has ended, and then lets the next one start. In the other order, that one could run
/// beside the kernel two before it, whose output it may read without a wait.
__device__ __forceinline__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// Starts to bring memory to L2, on Hopper and later. It may come before `follow_last_kernel`, since L2 also
/// gets what that kernel writes. The address and the size are multiples of 16.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* first,
                                         [[maybe_unused]] unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes) : "memory");
#endif
}

}  // namespace warptune::tile

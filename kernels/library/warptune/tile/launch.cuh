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

}  // namespace warptune::tile

#pragma once

// Dependent launch, with which a kernel's start overlaps the end of the one before it on its stream. The
// kernel is launched with `pdl`. Before Hopper and on the CPU, these do nothing.

namespace warptune::tile {

/// The next kernel's blocks may start once every block of this one has called it.
__device__ __forceinline__ void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Until this returns, the kernel before may still be running, so a thread touches no global memory.
__device__ __forceinline__ void wait_for_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Both, for the first line of a kernel that has nothing to do between them.
__device__ __forceinline__ void follow_last_kernel() {
  allow_next_kernel();
  wait_for_last_kernel();
}

}  // namespace warptune::tile

// Precedes every source for the CPU device: the GPU's prelude, and what CUDA's headers offer only to newer
// GPUs.

#define WARPTUNE_CPU 1
#include "gpu.cuh"

// The scopes of atomics mean nothing here.
#define atomicAdd_block atomicAdd
#define atomicAdd_system atomicAdd
#define atomicAnd_block atomicAnd
#define atomicAnd_system atomicAnd
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS
#define atomicDec_block atomicDec
#define atomicDec_system atomicDec
#define atomicExch_block atomicExch
#define atomicExch_system atomicExch
#define atomicInc_block atomicInc
#define atomicInc_system atomicInc
#define atomicMax_block atomicMax
#define atomicMax_system atomicMax
#define atomicMin_block atomicMin
#define atomicMin_system atomicMin
#define atomicOr_block atomicOr
#define atomicOr_system atomicOr
#define atomicSub_block atomicSub
#define atomicSub_system atomicSub
#define atomicXor_block atomicXor
#define atomicXor_system atomicXor

// These must be functions: libraries qualify their names, and probe them with decltype.
#define WARPTUNE_CPU_REDUCE(name, T, type)                                               \
  __device__ inline T __reduce_##name##_sync(unsigned __mask, T __value) {               \
    asm volatile("redux.sync." #name type " %0, %0, %1;" : "+r"(__value) : "r"(__mask)); \
    return __value;                                                                      \
  }
WARPTUNE_CPU_REDUCE(add, int, ".s32")
WARPTUNE_CPU_REDUCE(add, unsigned, ".u32")
WARPTUNE_CPU_REDUCE(min, int, ".s32")
WARPTUNE_CPU_REDUCE(min, unsigned, ".u32")
WARPTUNE_CPU_REDUCE(max, int, ".s32")
WARPTUNE_CPU_REDUCE(max, unsigned, ".u32")
WARPTUNE_CPU_REDUCE(and, unsigned, ".b32")
WARPTUNE_CPU_REDUCE(or, unsigned, ".b32")
WARPTUNE_CPU_REDUCE(xor, unsigned, ".b32")
#undef WARPTUNE_CPU_REDUCE

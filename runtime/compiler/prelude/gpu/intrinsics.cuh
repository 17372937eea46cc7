// The documented intrinsics that Clang lacks, and what CUDA's headers expect nvcc to supply.

extern "C" {
__device__ __attribute__((used)) inline void __cxa_pure_virtual() { __builtin_trap(); }

__device__ inline unsigned short __nv_bswap16_impl(unsigned short x) { return __builtin_bswap16(x); }
__device__ inline unsigned __nv_bswap32_impl(unsigned x) { return __builtin_bswap32(x); }
__device__ inline unsigned long long __nv_bswap64_impl(unsigned long long x) { return __builtin_bswap64(x); }

__device__ inline unsigned __nv_isGridConstant_impl(const void* pointer) {
  unsigned result;
  asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(result) : "l"(pointer));
  return result;
}
}

#define __prof_trigger(counter) asm volatile("pmevent %0;" ::"n"(counter))

__device__ inline float __tanhf(float x) {
#ifdef WARPTUNE_CPU
  return tanhf(x);
#else
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

#if __CUDA_ARCH__ >= 800
__device__ inline int __reduce_add_sync(unsigned mask, int value) {
  return __nvvm_redux_sync_add(value, mask);
}
#endif

#if __CUDA_ARCH__ >= 1000
#define WARPTUNE_PAIRS(name, operation)                                        \
  __device__ inline float2 name(float2 x, float2 y) {                          \
    using Bits = unsigned long long;                                           \
    Bits result;                                                               \
    asm(operation ".f32x2 %0, %1, %2;"                                         \
        : "=l"(result)                                                         \
        : "l"(__builtin_bit_cast(Bits, x)), "l"(__builtin_bit_cast(Bits, y))); \
    return __builtin_bit_cast(float2, result);                                 \
  }
#define WARPTUNE_ROUNDING(mode, ptx)                                           \
  WARPTUNE_PAIRS(__fadd2_##mode, "add." ptx)                                   \
  WARPTUNE_PAIRS(__fmul2_##mode, "mul." ptx)                                   \
  __device__ inline float2 __ffma2_##mode(float2 x, float2 y, float2 z) {      \
    using Bits = unsigned long long;                                           \
    Bits result = __builtin_bit_cast(Bits, z);                                 \
    asm("fma." ptx ".f32x2 %0, %1, %2, %0;"                                    \
        : "+l"(result)                                                         \
        : "l"(__builtin_bit_cast(Bits, x)), "l"(__builtin_bit_cast(Bits, y))); \
    return __builtin_bit_cast(float2, result);                                 \
  }
WARPTUNE_ROUNDING(rn, "rn")
WARPTUNE_ROUNDING(rz, "rz")
WARPTUNE_ROUNDING(rd, "rm")
WARPTUNE_ROUNDING(ru, "rp")
#undef WARPTUNE_PAIRS
#undef WARPTUNE_ROUNDING
#endif

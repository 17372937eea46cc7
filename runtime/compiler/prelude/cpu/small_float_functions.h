#pragma once

// The functions that NVIDIA gives half and bfloat16 on the device only. T is the scalar, and T2 its pair.

namespace warptune_cpu {

template <class Bits, class T>
__device__ T atomic_add(T* __address, T __value) {
  Bits* __word = reinterpret_cast<Bits*>(__address);
  Bits __old = __atomic_load_n(__word, __ATOMIC_RELAXED);
  while (true) {
    T __current;
    __builtin_memcpy(static_cast<void*>(&__current), &__old, sizeof __old);
    const T __sum = __current + __value;
    Bits __new;
    __builtin_memcpy(&__new, &__sum, sizeof __new);
    if (__atomic_compare_exchange_n(__word, &__old, __new, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
      return __current;
  }
}

}  // namespace warptune_cpu

#define WARPTUNE_CPU_UNARY(T, T2, name, function)                                            \
  static __device__ inline T h##name(T __x) { return T(function(static_cast<float>(__x))); } \
  static __device__ inline T2 h2##name(T2 __x) { return T2(h##name(__x.x), h##name(__x.y)); }

#define WARPTUNE_CPU_FMA(T, T2, suffix, finish)                                          \
  static __device__ inline T __hfma##suffix(T __a, T __b, T __c) {                       \
    const double __r = (static_cast<double>(float(__a)) * float(__b)) + float(__c);      \
    return T(finish);                                                                    \
  }                                                                                      \
  static __device__ inline T2 __hfma2##suffix(T2 __a, T2 __b, T2 __c) {                  \
    return T2(__hfma##suffix(__a.x, __b.x, __c.x), __hfma##suffix(__a.y, __b.y, __c.y)); \
  }

#define WARPTUNE_CPU_SHUFFLE(T, T2, name, Lane)                                                    \
  static __device__ inline T name(unsigned __mask, T __x, Lane __lane, int __width = warpSize) {   \
    return T(name(__mask, static_cast<float>(__x), __lane, __width));                              \
  }                                                                                                \
  static __device__ inline T2 name(unsigned __mask, T2 __x, Lane __lane, int __width = warpSize) { \
    const T __low = name(__mask, __x.x, __lane, __width);                                          \
    return T2(__low, name(__mask, __x.y, __lane, __width));                                        \
  }

#define WARPTUNE_CPU_TO_INTEGER(T, name, mode)                                                         \
  static __device__ inline int __##name##2int_##mode(T __x) { return __float2int_##mode(__x); }        \
  static __device__ inline unsigned __##name##2uint_##mode(T __x) { return __float2uint_##mode(__x); } \
  static __device__ inline long long __##name##2ll_##mode(T __x) { return __float2ll_##mode(__x); }    \
  static __device__ inline unsigned long long __##name##2ull_##mode(T __x) { return __float2ull_##mode(__x); }

// Cache hints mean nothing here.
#define WARPTUNE_CPU_LOAD(T, name) \
  static __device__ inline T name(const T* __address) { return *__address; }
#define WARPTUNE_CPU_STORE(T, name) \
  static __device__ inline void name(T* __address, T __value) { *__address = __value; }
#define WARPTUNE_CPU_HINTED(T)  \
  WARPTUNE_CPU_LOAD(T, __ldg)   \
  WARPTUNE_CPU_LOAD(T, __ldca)  \
  WARPTUNE_CPU_LOAD(T, __ldcg)  \
  WARPTUNE_CPU_LOAD(T, __ldcs)  \
  WARPTUNE_CPU_LOAD(T, __ldcv)  \
  WARPTUNE_CPU_LOAD(T, __ldlu)  \
  WARPTUNE_CPU_STORE(T, __stcg) \
  WARPTUNE_CPU_STORE(T, __stcs) \
  WARPTUNE_CPU_STORE(T, __stwb) \
  WARPTUNE_CPU_STORE(T, __stwt)

#define WARPTUNE_CPU_SMALL_FLOAT_FUNCTIONS(T, T2, name)                    \
  WARPTUNE_CPU_HINTED(T)                                                   \
  WARPTUNE_CPU_HINTED(T2)                                                  \
  WARPTUNE_CPU_UNARY(T, T2, ceil, ceilf)                                   \
  WARPTUNE_CPU_UNARY(T, T2, cos, cosf)                                     \
  WARPTUNE_CPU_UNARY(T, T2, exp, expf)                                     \
  WARPTUNE_CPU_UNARY(T, T2, exp10, exp10f)                                 \
  WARPTUNE_CPU_UNARY(T, T2, exp2, exp2f)                                   \
  WARPTUNE_CPU_UNARY(T, T2, floor, floorf)                                 \
  WARPTUNE_CPU_UNARY(T, T2, log, logf)                                     \
  WARPTUNE_CPU_UNARY(T, T2, log10, log10f)                                 \
  WARPTUNE_CPU_UNARY(T, T2, log2, log2f)                                   \
  WARPTUNE_CPU_UNARY(T, T2, rcp, __frcp_rn)                                \
  WARPTUNE_CPU_UNARY(T, T2, rint, rintf)                                   \
  WARPTUNE_CPU_UNARY(T, T2, rsqrt, rsqrtf)                                 \
  WARPTUNE_CPU_UNARY(T, T2, sin, sinf)                                     \
  WARPTUNE_CPU_UNARY(T, T2, sqrt, sqrtf)                                   \
  WARPTUNE_CPU_UNARY(T, T2, tanh, tanhf)                                   \
  WARPTUNE_CPU_UNARY(T, T2, tanh_approx, tanhf)                            \
  WARPTUNE_CPU_UNARY(T, T2, trunc, truncf)                                 \
  WARPTUNE_CPU_FMA(T, T2, , __r)                                           \
  WARPTUNE_CPU_FMA(T, T2, _relu, __r < 0 ? 0.0 : __r)                      \
  WARPTUNE_CPU_FMA(T, T2, _sat, __r > 0 ? (__r < 1 ? __r : 1.0) : 0.0)     \
  WARPTUNE_CPU_SHUFFLE(T, T2, __shfl_sync, int)                            \
  WARPTUNE_CPU_SHUFFLE(T, T2, __shfl_up_sync, unsigned)                    \
  WARPTUNE_CPU_SHUFFLE(T, T2, __shfl_down_sync, unsigned)                  \
  WARPTUNE_CPU_SHUFFLE(T, T2, __shfl_xor_sync, int)                        \
  WARPTUNE_CPU_TO_INTEGER(T, name, rd)                                     \
  WARPTUNE_CPU_TO_INTEGER(T, name, rn)                                     \
  WARPTUNE_CPU_TO_INTEGER(T, name, ru)                                     \
  static __device__ inline T atomicAdd(T* __address, T __value) {          \
    return ::warptune_cpu::atomic_add<unsigned short>(__address, __value); \
  }                                                                        \
  static __device__ inline T2 atomicAdd(T2* __address, T2 __value) {       \
    return ::warptune_cpu::atomic_add<unsigned>(__address, __value);       \
  }

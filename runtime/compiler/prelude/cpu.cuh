// Precedes every source for the CPU device: the GPU's prelude, with plain C++ in place of what CUDA's
// headers write as inline PTX or offer only to newer GPUs.

#define WARPTUNE_CPU 1
#include "gpu.cuh"

extern "C" __device__ void warptune_cpu_meet_yield();

namespace warptune_cpu {

template <class T>
__device__ T load(const T* address) {
  return *address;
}

template <class T>
struct Same {
  using type = T;
};

template <class T>
__device__ void store(T* address, typename Same<T>::type value) {
  *address = value;
}

__device__ inline unsigned funnel(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(((static_cast<unsigned long long>(high) << 32) | low) >> shift);
}

template <class T>
__device__ unsigned match_all(unsigned mask, T value, int* all_equal) {
  *all_equal = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *all_equal ? mask : 0;
}

template <class T, class Combine>
__device__ T reduce(unsigned mask, T value, Combine combine) {
  unsigned lanes = __ballot_sync(mask, 1);
  T result = __shfl_sync(mask, value, __builtin_ctz(lanes));
  while ((lanes &= lanes - 1) != 0) result = combine(result, __shfl_sync(mask, value, __builtin_ctz(lanes)));
  return result;
}

}  // namespace warptune_cpu

// Cache hints mean nothing here.
#define __ldg ::warptune_cpu::load
#define __ldca ::warptune_cpu::load
#define __ldcg ::warptune_cpu::load
#define __ldcs ::warptune_cpu::load
#define __ldcv ::warptune_cpu::load
#define __ldlu ::warptune_cpu::load
#define __stcg ::warptune_cpu::store
#define __stcs ::warptune_cpu::store
#define __stwb ::warptune_cpu::store
#define __stwt ::warptune_cpu::store

// Nor do the scopes of atomics.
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

#define __funnelshift_l(low, high, shift) ::warptune_cpu::funnel(low, high, 32 - ((shift) & 31))
#define __funnelshift_lc(low, high, shift) ::warptune_cpu::funnel(low, high, 32 - umin(shift, 32))
#define __funnelshift_r(low, high, shift) ::warptune_cpu::funnel(low, high, (shift) & 31)
#define __funnelshift_rc(low, high, shift) ::warptune_cpu::funnel(low, high, umin(shift, 32))

#define __nanosleep(nanoseconds) (static_cast<void>(nanoseconds), warptune_cpu_meet_yield())
#define __match_all_sync ::warptune_cpu::match_all

#define WARPTUNE_CPU_REDUCE(result, ...) \
  ::warptune_cpu::reduce(__VA_ARGS__, [](auto __a, auto __b) { return result; })
#define __reduce_add_sync(...) WARPTUNE_CPU_REDUCE(__a + __b, __VA_ARGS__)
#define __reduce_and_sync(...) WARPTUNE_CPU_REDUCE(__a& __b, __VA_ARGS__)
#define __reduce_max_sync(...) WARPTUNE_CPU_REDUCE(__a > __b ? __a : __b, __VA_ARGS__)
#define __reduce_min_sync(...) WARPTUNE_CPU_REDUCE(__a < __b ? __a : __b, __VA_ARGS__)
#define __reduce_or_sync(...) WARPTUNE_CPU_REDUCE(__a | __b, __VA_ARGS__)
#define __reduce_xor_sync(...) WARPTUNE_CPU_REDUCE(__a ^ __b, __VA_ARGS__)

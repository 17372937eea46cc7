// Each thread works on memory of its own, so that the order of threads cannot show.

#include <cuda/atomic>

#include "probe.cuh"

struct alignas(16) Wide {
  uint64_t low;
  uint64_t high;
};

__device__ Wide cells[256];

#define EACH_SCOPE(function, ...)            \
  PUT(function(cell, __VA_ARGS__));          \
  PUT(function##_block(cell, __VA_ARGS__));  \
  PUT(function##_system(cell, __VA_ARGS__)); \
  PUT(*cell)

template <class T>
__device__ T* own_cell(T value) {
  T* cell = reinterpret_cast<T*>(&cells[thread_number()]);
  *cell = value;
  return cell;
}

template <class T>
__device__ void integers(Record*& out, T first, T second) {
  T* cell = own_cell(first);
  EACH_SCOPE(atomicAdd, second);
  EACH_SCOPE(atomicMin, first);
  EACH_SCOPE(atomicMax, second);
  EACH_SCOPE(atomicXor, first);
  EACH_SCOPE(atomicAnd, second);
  EACH_SCOPE(atomicOr, first);
  EACH_SCOPE(atomicExch, second);
  EACH_SCOPE(atomicCAS, second, first);
}

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  integers(out, i, j);
  integers(out, u, v);
  integers(out, ul, vl);
  {
    unsigned* cell = own_cell(u % 8);
    EACH_SCOPE(atomicInc, 5);
    EACH_SCOPE(atomicDec, 3);
    EACH_SCOPE(atomicSub, v);
    PUT(__nv_atomic_fetch_add(cell, v, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE));
    PUT(__nv_atomic_fetch_max(cell, w, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK));
    __nv_atomic_xor(cell, u, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_SYSTEM);
    PUT(__nv_atomic_exchange_n(cell, 4U, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE));
    unsigned expected = t % 8;
    PUT(__nv_atomic_compare_exchange_n(cell, &expected, v, false, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELAXED,
                                       __NV_THREAD_SCOPE_DEVICE));
    __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
    PUT(expected + __nv_atomic_load_n(cell, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE));
    PUT(cuda::atomic_ref<unsigned, cuda::thread_scope_device>(*cell).fetch_sub(u,
                                                                               cuda::memory_order_acq_rel));
    PUT(*cell);
  }
  PUT(atomicMin(own_cell(il), jl) + *reinterpret_cast<long long*>(&cells[t]));
  PUT(atomicCAS(own_cell<unsigned short>(t % 2), static_cast<unsigned short>(1),
                static_cast<unsigned short>(u)));
  {
    float* cell = own_cell(x);
    EACH_SCOPE(atomicAdd, y);
    EACH_SCOPE(atomicExch, z);
  }
  {
    double* cell = own_cell(a);
    EACH_SCOPE(atomicAdd, b);
  }
#if __CUDA_ARCH__ >= 900
  {
    float2* cell = own_cell(make_float2(i, j));
    atomicAdd(cell, make_float2(k, 1));  // An unused result must not drop it.
    EACH_SCOPE(atomicAdd, make_float2(k, 1));
  }
  {
    float4* cell = own_cell(make_float4(i, j, k, 0));
    EACH_SCOPE(atomicAdd, make_float4(k, 1, 2, j));
  }
  {
    Wide* cell = own_cell(Wide{ul, vl});
    EACH_SCOPE(atomicCAS, Wide{ul, t % 2 != 0 ? vl : wl}, Wide{wl, 1});
    EACH_SCOPE(atomicExch, Wide{vl, 2});
  }
#endif
}

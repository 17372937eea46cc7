// Memory spaces, cache hints, address conversions, and allocation.

#include "probe.cuh"

struct Tile {
  float values[128];
  int tag;
};

struct Counter {
  __device__ Counter() : count(7) {}
  int count;
};

struct Empty {
  Empty() {}
  int value;
};

__constant__ int table[4] = {3, 5, 7, 11};
__device__ float4 scratch[256];
__device__ Empty unset;
__managed__ int managed = 42;

template <class T>
__device__ void hinted(Record*& out, const uint64_t* in) {
  const T* from = reinterpret_cast<const T*>(in) + thread_number();
  T* own = reinterpret_cast<T*>(&scratch[thread_number()]);
  PUT(__ldg(from));
  __stcs(own, __ldca(from));
  PUT(__ldcg(own));
  __stwb(own, __ldcs(from + 1));
  PUT(__ldcg(own));
  __stcg(own, __ldlu(from + 2));
  PUT(__ldcs(own));
  __stwt(own, __ldcv(from + 3));
  PUT(__ldcs(own));
}

template <class... T>
__device__ void hinted_as_each(Record*& out, const uint64_t* in) {
  (hinted<T>(out, in), ...);
}

__device__ int count_in_shared() {
  __shared__ Counter counter;
  if (threadIdx.x == 0) counter.count = 1;
  __syncthreads();
  return counter.count;
}

__global__ void probe(const uint64_t* __restrict__ in, Record* out) {
  INPUTS;
  hinted_as_each<char, unsigned short, int, long, unsigned long, float, double, char4, short2, uint4, float4,
                 double2>(out, in);

  extern __shared__ Tile tile;
  tile.values[threadIdx.x] = x;
  __syncthreads();
  PUT(tile.values[127 - threadIdx.x]);
  PUT(count_in_shared());
  PUT(table[t % 4] + managed + unset.value);

  int local[4] = {i, j, k, 0};
  for (const void* pointer : {static_cast<const void*>(in), static_cast<const void*>(&tile),
                              static_cast<const void*>(table), static_cast<const void*>(local)})
    PUT(__isGlobal(pointer) + (2 * __isShared(pointer)) + (4 * __isConstant(pointer)) +
        (8 * __isLocal(pointer)));
  PUT(*static_cast<float*>(__cvta_shared_to_generic(__cvta_generic_to_shared(&tile.values[3]))));
  PUT(*static_cast<uint64_t*>(__cvta_global_to_generic(__cvta_generic_to_global(in))));
  PUT(*static_cast<int*>(__cvta_constant_to_generic(__cvta_generic_to_constant(&table[2]))));
  PUT(*static_cast<int*>(__cvta_local_to_generic(__cvta_generic_to_local(&local[t % 3]))));

  // Punned, as kernels do to move vectors.
  alignas(16) float four[4] = {};
  *reinterpret_cast<int4*>(four) = static_cast<const int4*>(__builtin_assume_aligned(in, 16))[t];
  PUT(four[1]);
#ifdef __NVCC__
  // nvcc would not align it for the cast.
  __shared__ __align__(16) short shorts[128][8];
#else
  __shared__ short shorts[128][8];
#endif
  *reinterpret_cast<uint4*>(&shorts[threadIdx.x][0]) = reinterpret_cast<const uint4*>(in)[t];
  __syncthreads();
  PUT(shorts[127 - threadIdx.x][t % 8]);
  int4 changed = reinterpret_cast<const int4*>(in)[t + 1];
  changed.x ^= i;
  *reinterpret_cast<int4*>(&scratch[t]) = changed;
  PUT(__ldcg(reinterpret_cast<const int4*>(&scratch[t])));

  int* heap = new int[2]{i, j};
  PUT(heap[t % 2]);
  delete[] heap;
  auto* stack = static_cast<int*>(alloca(sizeof(int) * (1 + (t % 4))));
  stack[t % 4] = k;
  PUT(stack[u % 4 == t % 4 ? u % 4 : t % 4]);
}

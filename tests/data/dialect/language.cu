// Specifiers, pragmas, inline PTX, C++, and a file that also has host code.

#include <algorithm>
#include <iostream>
#include <vector>

#include "probe.cuh"

#if __CUDACC_VER_MAJOR__ < 12 || !defined(__CUDACC_VER_MINOR__) || __CUDACC_VER_BUILD__ < 1
#error "the toolkit's version is not known"
#endif

const int host_limit = max(3, 4);

const cudaLaunchConfig_t host_launch{.gridDim = 1, .blockDim = 32};

struct Shape {
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__device__ __noinline__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__device__ __inline_hint__ int hinted(int n) { return n + 1; }
__device__ __nv_pure__ int pure(int n) { return n * 3; }
constexpr int twice(int n) { return 2 * n; }

__host__ __device__ int where() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  throw std::runtime_error("on the host");
#endif
}

template <int Shift>
__device__ unsigned by_hand(unsigned value) {
  unsigned lane = 0;
  unsigned thread = 0;
  asm("mov.u32 %0, %laneid;" : "=r"(lane));
  asm volatile(
      "mov.u32 %0, %tid.x;\n\t"
      "add.u32 %0, %0, %1;"
      : "=r"(thread)
      : "n"(Shift));
  asm volatile("{ .reg .b32 t; mov.u32 t, %laneid; }");
  asm("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p bra DONE; shl.b32 %0, %0, %2; DONE: }"
      : "+r"(value)
      : "r"(lane), "n"(Shift));
  asm("add.u32 %0, %1, %2;" : "=r"(lane) : "r"(lane) "r"(thread));
  unsigned width = 0;
  asm("mov.u32 %0, %%ntid.x;" : "=r"(width));
  return value + lane + thread + width;
}

template <int Threads>
__global__ void __launch_bounds__(Threads, 2) unused(int* out) {
  *out = Threads;
}

__global__ void __launch_bounds__(128) probe(const uint64_t* in, Record* const __grid_constant__ records) {
  Record* out = records;
  INPUTS;
  assert(t < 256);
  if (t == 256) printf("never %d\n", i);
  PUT(__CUDACC_VER_MAJOR__ * 100000 + __CUDACC_VER_MINOR__ * 1000 + __CUDACC_VER_BUILD__);
#ifdef __CUDA_ARCH_SPECIFIC__
  PUT(__CUDA_ARCH_SPECIFIC__ + __CUDA_ARCH_FAMILY_SPECIFIC__);
#endif
  PUT(where() + factorial(t % 8) + hinted(i % 9) + pure(j % 9) + twice(k % 9) + std::min(i, j) % 9);
  PUT(by_hand<3>(u) + by_hand<3>(v));

  const Shape shape;
  const Square square;
  PUT((t % 2 != 0 ? &shape : &square)->corners());
  int (*const function)(int) = t % 2 != 0 ? factorial : pure;
  PUT(function(3));
  struct Local {
    __device__ int plus(int n) const { return n + by; }
    int by;
  };
  PUT(Local{5}.plus(i % 9) + [=](auto n) { return n + (j % 9); }(k % 9));

  unsigned sum = 0;
#pragma unroll
  for (int index = 0; index < 4; ++index) sum += u >> index;
#pragma unroll(twice(2))
  for (unsigned index = 0; index < t % 9; ++index) sum ^= v << index;
#pragma unroll 1
  while (sum > 1000) sum /= 3;
#pragma nv_diag_suppress 177, 20058
#pragma unroll
  if (sum == 1001) __trap();
  __builtin_assume(sum <= 1000);
  PUT(__builtin_expect(sum, 0));
  PUT(static_cast<char>(u) + sizeof(long) + sizeof(wchar_t) + alignof(float4) + alignof(double2));
}

int main() {
  const std::vector<int> sizes{max(1, host_limit), min(2, 3)};
  int* memory = nullptr;
  cudaMalloc(&memory, sizeof(int));
  unused<64><<<sizes[0], dim3(64), 0, cudaStreamPerThread>>>(memory);
  std::cout << cudaGetErrorString(cudaDeviceSynchronize()) << '\n';
}

// CUB, libcu++ and WMMA.

#include <mma.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/ptx>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/tuple>

#include "probe.cuh"

namespace wmma = nvcuda::wmma;

template <class Stored, class Operand, class Sum, int Depth>
__device__ void multiply(Record*& out, int value) {
  __shared__ alignas(32) Stored operands[16 * 16];
  __shared__ alignas(32) Sum sums[16 * 16];
  operands[threadIdx.x] = Stored(value % 8);
  operands[128 + threadIdx.x] = Stored(value % 5);
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, Depth, Operand, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, Depth, Operand, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, Depth, Sum> product;
  wmma::fill_fragment(product, Sum(1));
  wmma::load_matrix_sync(left, operands, 16);
  wmma::load_matrix_sync(right, operands, 16);
  wmma::mma_sync(product, left, right, product);
  if (threadIdx.x < 32) wmma::store_matrix_sync(sums, product, 16, wmma::mem_row_major);
  __syncthreads();
  PUT(sums[2 * threadIdx.x]);
}

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  using Reduce = cub::BlockReduce<unsigned, 128>;
  using Scan = cub::BlockScan<unsigned, 128>;
  using Sort = cub::BlockRadixSort<int, 128, 3>;
  __shared__ Reduce::TempStorage for_reduce;
  __shared__ Scan::TempStorage for_scan;
  __shared__ Sort::TempStorage for_sort;
  const unsigned total = Reduce(for_reduce).Sum(u);
  PUT(threadIdx.x == 0 ? total : 0);
  unsigned before = 0;
  Scan(for_scan).ExclusiveSum(u, before);
  PUT(before);
  int keys[3] = {i, j, k};
  Sort(for_sort).Sort(keys);
  PUT(keys);

  const auto [first, second] = cuda::std::make_tuple(i, cuda::std::array<unsigned, 2>{u, v});
  PUT(first + second[t % 2] + cuda::std::popcount(w) + cuda::std::numeric_limits<short>::max());
  PUT((cuda::std::complex<float>(i % 9, j % 9) * cuda::std::complex<float>(k % 9, 2)).imag());
  PUT(cuda::ptx::get_sreg_laneid());

  multiply<half, half, float, 16>(out, i);
  multiply<half, half, half, 16>(out, j);
  multiply<signed char, signed char, int, 16>(out, k);
#if __CUDA_ARCH__ >= 800
  multiply<__nv_bfloat16, __nv_bfloat16, float, 16>(out, i);
  multiply<float, wmma::precision::tf32, float, 8>(out, j);
#endif
}

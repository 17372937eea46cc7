// CUB's warp and block primitives.

#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "rows.cuh"

/// A primitive with shared memory of its own, for each group of `Width` threads.
template <class Primitive, int Width = threads>
__device__ Primitive make() {
  __shared__ typename Primitive::TempStorage storage[threads / Width];
  return Primitive(storage[threadIdx.x / Width]);
}

template <class T>
__device__ T first_of(int width, T value) {
  return threadIdx.x % width == 0 ? value : T();
}

__device__ void warps(Rows& rows) {
  rows.put_one(first_of(32, make<cub::WarpReduce<float>, 32>().Sum(rows.own())));
  rows.put_one(first_of(8, make<cub::WarpReduce<long long, 8>, 8>().Reduce(rows.own(), cuda::maximum<>())));
  double sum = 0;
  make<cub::WarpScan<double, 16>, 16>().InclusiveSum(rows.own(), sum);
  rows.put_one(sum);
  int values[items];
  rows.get(values);
  make<cub::WarpMergeSort<int, items>, 32>().Sort(values, cuda::std::less<>());
  rows.put(values);
}

template <cub::BlockReduceAlgorithm Reduction, cub::BlockScanAlgorithm Scan>
__device__ void sums(Rows& rows) {
  int values[items];
  rows.get(values);
  rows.put_one(first_of(threads, make<cub::BlockReduce<int, threads, Reduction>>().Sum(values)));
  make<cub::BlockScan<int, threads, Scan>>().ExclusiveSum(values, values);
  rows.put(values);
}

__device__ void sorts(Rows& rows) {
  float keys[items];
  int places[items];
  rows.get(keys);
  for (int item = 0; item < items; ++item) places[item] = Rows::first() + item;
  make<cub::BlockRadixSort<float, threads, items, int>>().Sort(keys, places);
  rows.put(keys);
  rows.put(places);
  rows.get(keys);
  make<cub::BlockMergeSort<float, threads, items>>().Sort(keys, cuda::std::less<>());
  rows.put(keys);
  int heads[items];
  make<cub::BlockDiscontinuity<float, threads>>().FlagHeads(heads, keys, cuda::std::not_equal_to<>());
  rows.put(heads);
}

template <cub::BlockHistogramAlgorithm Algorithm>
__device__ void histogram(Rows& rows) {
  __shared__ unsigned counts[threads];
  int bins[items];
  rows.get(bins);
  for (int& bin : bins) bin %= threads;
  make<cub::BlockHistogram<int, threads, items, threads, Algorithm>>().Histogram(bins, counts);
  __syncthreads();
  rows.put_one(counts[threadIdx.x]);
}

__global__ void rows(const int* in, int* out) {
  Rows rows(in, out);
  warps(rows);
  sums<cub::BLOCK_REDUCE_WARP_REDUCTIONS, cub::BLOCK_SCAN_WARP_SCANS>(rows);
  sums<cub::BLOCK_REDUCE_RAKING, cub::BLOCK_SCAN_RAKING>(rows);
  sorts(rows);
  histogram<cub::BLOCK_HISTO_SORT>(rows);
  histogram<cub::BLOCK_HISTO_ATOMIC>(rows);

  int values[items];
  const cub::CacheModifiedInputIterator<cub::LOAD_CG, int> block_in(in + (blockIdx.x * threads * items));
  make<cub::BlockLoad<int, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>>().Load(block_in, values);
  rows.put(values);
  make<cub::BlockExchange<int, threads, items>>().BlockedToStriped(values);
  rows.put(values);
  __shared__ int stored[threads * items];
  make<cub::BlockStore<int, threads, items, cub::BLOCK_STORE_TRANSPOSE>>().Store(stored, values);
  __syncthreads();
  rows.put_one(stored[threadIdx.x]);
}

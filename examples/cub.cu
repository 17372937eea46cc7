// CUB's device-wide sum and radix sort, unchanged, behind two launchers. Their tiles are what is tuned.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

/// CUB asks twice: first for the size of its scratch memory, and then for the work.
template <class Dispatch>
cudaError_t with_scratch(cudaStream_t stream, Dispatch dispatch) {
  void* scratch = nullptr;
  size_t bytes = 0;
  if (const cudaError_t status = dispatch(scratch, bytes)) return status;
  if (const cudaError_t status = cudaMallocAsync(&scratch, bytes, stream)) return status;
  const cudaError_t status = dispatch(scratch, bytes);
  cudaFreeAsync(scratch, stream);
  return status;
}

template <int Threads, int Items>
struct SumTiles {
  struct MaxPolicy : cub::ChainedPolicy<500, MaxPolicy, MaxPolicy> {
    using ReducePolicy =
        cub::AgentReducePolicy<Threads, Items, int, 4, cub::BLOCK_REDUCE_WARP_REDUCTIONS, cub::LOAD_LDG>;
    using SingleTilePolicy = ReducePolicy;
    using SegmentedReducePolicy = ReducePolicy;
  };
};

template <int Threads, int Items>
cudaError_t sum(const int* x, int* total, int n, cudaStream_t stream) {
  using Dispatch = cub::DispatchReduce<const int*, int*, int, cuda::std::plus<>, int, int,
                                       cuda::std::__identity, SumTiles<Threads, Items>>;
  return with_scratch(stream, [&](void* scratch, size_t& bytes) {
    return Dispatch::Dispatch(scratch, bytes, x, total, n, {}, 0, stream);
  });
}

template <int Threads, int Items>
struct SortTiles {
  using Stock = cub::detail::radix::policy_hub<unsigned, cub::NullType, int>::Policy800;
  struct Policy : Stock {
    using OnesweepPolicy =
        cub::AgentRadixSortOnesweepPolicy<Threads, Items, unsigned, 1, cub::RADIX_RANK_MATCH_EARLY_COUNTS_ANY,
                                          cub::BLOCK_SCAN_RAKING_MEMOIZE, cub::RADIX_SORT_STORE_DIRECT,
                                          Stock::ONESWEEP_RADIX_BITS>;
  };
  using MaxPolicy = cub::ChainedPolicy<500, Policy, Policy>;
};

template <int Threads, int Items>
cudaError_t sort(const unsigned* keys, unsigned* sorted, int n, cudaStream_t stream) {
  using Dispatch = cub::DispatchRadixSort<cub::SortOrder::Ascending, unsigned, cub::NullType, int,
                                          cub::detail::identity_decomposer_t, SortTiles<Threads, Items>>;
  // Told not to overwrite, CUB only reads the first of the two.
  cub::DoubleBuffer<unsigned> buffers(const_cast<unsigned*>(keys), sorted);
  cub::DoubleBuffer<cub::NullType> no_values;
  return with_scratch(stream, [&](void* scratch, size_t& bytes) {
    return Dispatch::Dispatch(scratch, bytes, buffers, no_values, n, 0, 32, false, stream);
  });
}

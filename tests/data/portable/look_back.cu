// A scan in one pass over the whole grid, in which each block waits for the sums of those before it.

#include <thrust/sort.h>

#include <cub/cub.cuh>

#include "rows.cuh"

/// Its tiles' states take 16 bytes, which must be read at once.
using States = cub::ScanTileState<double>;
using Prefix = cub::TilePrefixCallbackOp<double, cuda::std::plus<>, States>;
using Scan = cub::BlockScan<double, threads>;

__device__ States states_in(void* memory) {
  States states;
  states.Init(static_cast<int>(gridDim.x), memory, ~size_t{0});
  return states;
}

__global__ void clear(void* memory) { states_in(memory).InitializeStatus(static_cast<int>(gridDim.x)); }

__global__ void rows(const int* in, int* out, void* memory) {
  __shared__ Prefix::TempStorage for_prefix;
  __shared__ Scan::TempStorage for_scan;
  Rows rows(in, out);
  States states = states_in(memory);
  double values[items];
  rows.get(values);
  if (blockIdx.x == 0) {
    double total = 0;
    Scan(for_scan).InclusiveSum(values, values, total);
    if (threadIdx.x == 0) states.SetInclusive(0, total);
  } else {
    Prefix prefix(states, for_prefix, {});
    Scan(for_scan).InclusiveSum(values, values, prefix);
  }
  rows.put(values);
}

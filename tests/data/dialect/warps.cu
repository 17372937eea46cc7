// Built-in variables, barriers, shuffles, votes, matches and reductions.

#include "probe.cuh"

__device__ unsigned volume(const dim3& extent) { return extent.x * extent.y * extent.z; }

template <class T>
__device__ void shuffle(Record*& out, T value, unsigned source) {
  PUT(__shfl_sync(~0U, value, source));
  PUT(__shfl_sync(~0U, value, source, 8));
  PUT(__shfl_up_sync(~0U, value, 3, 16));
  PUT(__shfl_down_sync(~0U, value, 5));
  PUT(__shfl_xor_sync(~0U, value, 6, 8));
  int all_equal = 0;
  PUT(__match_any_sync(~0U, value));
  PUT(__match_all_sync(~0U, value, &all_equal));
  PUT(all_equal);
}

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  auto copy = threadIdx;
  const auto [bx, by, bz] = blockIdx;
  PUT(copy.x + bx + by + bz + volume(blockDim) + volume(gridDim) + volume(threadIdx) + warpSize);
  PUT(sizeof(threadIdx));

  shuffle(out, i % 3, v);
  shuffle(out, u, v);
  shuffle(out, x, v);
  shuffle(out, a, v);
  shuffle(out, il % 2, v);
  shuffle(out, static_cast<unsigned long>(t / 32), v);
  int only_first_lane;  // NOLINT: left unset in other lanes, as kernels do
  if (t % 32 == 0) only_first_lane = i;
  PUT(__shfl_sync(~0U, only_first_lane, 0));

  PUT(__all_sync(~0U, t < 40));
  PUT(__any_sync(~0U, t < 40));
  PUT(__uni_sync(~0U, t < 40));
  PUT(__ballot_sync(~0U, i & 6));
  __syncwarp();
  PUT(__activemask());
  PUT(__syncthreads_count(i & 6));
  PUT(__syncthreads_and(t < 200));
  PUT(__syncthreads_or(t == 200));
#if __CUDA_ARCH__ >= 800
  PUT(__reduce_add_sync(~0U, i) / 2);
  PUT(__reduce_add_sync(~0U, u) / 2);
  PUT(__reduce_min_sync(~0U, i));
  PUT(__reduce_min_sync(~0U, u));
  PUT(__reduce_max_sync(~0U, i));
  PUT(__reduce_max_sync(~0U, u));
  PUT(__reduce_and_sync(~0U, u | v | w));
  PUT(__reduce_or_sync(~0U, u & v & w));
  PUT(__reduce_xor_sync(~0U, u));
#endif
  __nanosleep(10);
  __prof_trigger(1);
  PUT(clock64() > 0);
}

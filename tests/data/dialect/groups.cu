// Cooperative groups, barriers, asynchronous copies and clusters.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "probe.cuh"

namespace cg = cooperative_groups;

#if __CUDA_ARCH__ >= 900
#define IN_PAIRS __cluster_dims__(2, 1, 1)
#else
#define IN_PAIRS
#endif

__global__ void IN_PAIRS probe(const uint64_t* in, Record* out) {
  INPUTS;
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<16>(block);
  PUT(cg::this_grid().thread_rank() + tile.meta_group_rank() + tile.shfl(u, 3) + tile.ballot(i < 0));
  PUT(cg::reduce(tile, u, cg::plus<unsigned>()));
  PUT(cg::reduce(cg::tiled_partition<64>(block), i, cg::greater<int>()));
  PUT(cg::inclusive_scan(tile, ul));
  PUT(cg::labeled_partition(cg::tiled_partition<32>(block), u % 3).size());

  __shared__ alignas(16) uint64_t staged[128];
  cg::memcpy_async(block, staged, in, sizeof staged);
  cg::wait(block);
  PUT(staged[127 - threadIdx.x]);
  block.sync();

  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, block.size());
  block.sync();
  cuda::memcpy_async(block, staged, in + 128, cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.arrive_and_wait();
  PUT(staged[127 - threadIdx.x]);
  block.sync();

  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(block, &state);
  pipeline.producer_acquire();
  cuda::memcpy_async(block, staged, in + 256, sizeof staged, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  PUT(staged[127 - threadIdx.x]);
  pipeline.consumer_release();
  block.sync();

  __pipeline_memcpy_async(&staged[threadIdx.x], in + 512 + t, sizeof(uint64_t));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  block.sync();
  PUT(staged[127 - threadIdx.x]);

#if __CUDA_ARCH__ >= 900
  const cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  PUT(cluster.num_blocks() + cluster.map_shared_rank(staged, 1 - cluster.block_rank())[threadIdx.x]);
  cluster.sync();
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

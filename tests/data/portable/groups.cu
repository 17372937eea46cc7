// Cooperative groups.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "rows.cuh"

namespace cg = cooperative_groups;

__global__ void rows(const int* in, int* out) {
  Rows rows(in, out);
  const int own = rows.own();
  __shared__ cg::block_tile_memory<threads> memory;
  const cg::thread_block block = cg::this_thread_block(memory);
  const auto warp = cg::tiled_partition<32>(block);
  const auto eight = cg::tiled_partition<8>(warp);
  const auto two_warps = cg::tiled_partition<64>(block);

  rows.put_one(cg::this_grid().thread_rank());
  rows.put_one(eight.shfl(static_cast<double>(own), 3));
  rows.put_one(__popc(eight.ballot(own % 2)));
  rows.put_one(__popc(warp.match_any(own % 2)));
  rows.put_one(cg::reduce(warp, own, cg::plus<int>()));
  rows.put_one(cg::reduce(two_warps, static_cast<float>(own), cg::greater<float>()));
  rows.put_one(cg::exclusive_scan(eight, own));
  rows.put_one(cg::inclusive_scan(two_warps, own));
  rows.put_one(cg::reduce(cg::labeled_partition(warp, own % 2), own, cg::plus<int>()));

  // Which lanes are coalesced is up to the device, but each gets a ticket of its own.
  __shared__ int tickets;
  __shared__ int taken[threads];
  tickets = 0;
  taken[threadIdx.x] = 0;
  block.sync();
  if (own % 2 != 0) {
    const cg::coalesced_group active = cg::coalesced_threads();
    const int first = active.thread_rank() == 0 ? atomicAdd(&tickets, static_cast<int>(active.size())) : 0;
    atomicAdd(&taken[active.shfl(first, 0) + cg::exclusive_scan(active, 1)], 1);
  }
  block.sync();
  rows.put_one(taken[threadIdx.x]);

  cg::memcpy_async(block, taken, in, sizeof taken);
  cg::wait(block);
  rows.put_one(taken[threads - 1 - threadIdx.x]);
}

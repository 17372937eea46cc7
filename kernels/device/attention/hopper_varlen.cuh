#pragma once

// attention_varlen on Hopper, for decoding and for many queries. One block stays on each multiprocessor.

#include "problem.cuh"

#if LATENT
#include "hopper_latent.cuh"
#else
#include "hopper_plain.cuh"
#endif

// NVRTC would otherwise compile it for the smaller stages too.
#if NUM_WARPS > 4
__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    attention_varlen_hopper(const __grid_constant__ CUtensorMap k_boxes,
#if !LATENT
                            const __grid_constant__ CUtensorMap v_boxes,
#endif
                            ATTENTION_PARAMETERS, Partial* partials, Split* splits, Queue* queue) {
  auto& memory = tl::shared_memory<Memory>();
  if (tl::warp_index() == 0 && tl::is_elected()) {
    tl::prefetch(k_boxes);
#if !LATENT
    tl::prefetch(v_boxes);
#endif
    memory.init();
  }
  tl::sync_after_init<sharers>();
  tl::follow_last_kernel();
  const Problem problem = ATTENTION_PROBLEM;
  run_warp_groups(problem, memory, partials, [&] {
    const unsigned warp = tl::warp_index() % 4;
    if (warp == 0) lead(problem, memory.pieces, memory.q, splits, queue);
    if (warp == 1)
      load_blocks<LATENT>(problem, memory.pieces, memory.k, {k_boxes, k, problem.of_k, head_size});
#if !LATENT
    if (warp == 2) load_blocks<true>(problem, memory.pieces, memory.v, {v_boxes, v, problem.of_v, v_size});
#endif
  });
}
#endif

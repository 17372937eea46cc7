#pragma once

// The stages of base.toml. Before it, a source names its `Weights`, and defines the WEIGHTS_PARAMETERS and
// WEIGHTS_VALUES that make them.

#define MAPS_ROWS (HOPPER && !GATHERS && BM >= 128)

using OwnForm = Form<Weights, BM, TEAMS, SLABS, SPLIT, GATED != 0, activations::ACTIVATION, MAPS_ROWS>;

#define GROUPED_PARAMETERS                                                                               \
  const Weights::Input *a, TYPE *c, const int *sizes, const int *gather, const int *scatter,             \
      const TYPE *bias, int M, int N, int K, int groups, int a_rows, int64_t a_stride, int64_t c_stride, \
      float *partials

#define GROUPED_PROBLEM                                                                                      \
  Problem {                                                                                                  \
    a, static_cast<int>(a_stride * sizeof *a), a_rows, c, c_stride, M, N, K, groups, sizes, gather, scatter, \
        bias, partials                                                                                       \
  }

__global__ void grouped_reset(unsigned* queue) {
  tl::follow_last_kernel();
  if (threadIdx.x == 0) *queue = 0;
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1) grouped_multiply(
#if MAPS_ROWS
    const __grid_constant__ tl::TensorMap<Stage<OwnForm>::Box> a_map,
#endif
    WEIGHTS_PARAMETERS, GROUPED_PARAMETERS, unsigned* queue) {
  Problem problem = GROUPED_PROBLEM;  // NOLINT(misc-const-correctness): only without a map
#if MAPS_ROWS
  problem.a_map = &a_map;
#endif
  run_product<OwnForm>(problem, Weights{WEIGHTS_VALUES}, queue);
}

__global__ void __launch_bounds__(128) grouped_add_slices(GROUPED_PARAMETERS) {
  add_slices<OwnForm>(GROUPED_PROBLEM);
}

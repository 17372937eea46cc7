#pragma once

// A product of groups, for the device at hand.

#include "../activations.cuh"

#if HOPPER
#include "hopper.cuh"
#else
#include "portable.cuh"
#endif

/// `queue` starts at zero. Low tiles cost about the same, whatever their rows, so blocks take those in turn.
template <class Form>
__device__ __forceinline__ void run_product(const Problem& problem, const typename Form::Weights& weights,
                                            unsigned* queue) {
  // NVRTC also compiles the kernels of other stages, with this stage's warps.
  if constexpr (NUM_WARPS == 4 * (Form::teams + HOPPER))
    multiply_groups<Form>(problem, weights, Form::height >= 96 && problem.sizes != nullptr ? queue : nullptr);
}

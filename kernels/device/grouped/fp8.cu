#include "fp8_weights.cuh"
#include "product.cuh"

using Weights = Fp8Weights;

#if HOPPER
#define WEIGHTS_PARAMETERS \
  const __grid_constant__ Weights::Source b_map, const float *a_scales, const float *b_scales
#define WEIGHTS_VALUES {b_map}, a_scales, b_scales
#else
#define WEIGHTS_PARAMETERS                                                                  \
  const Weights::Input *b, int64_t b_group_stride, int64_t b_stride, const float *a_scales, \
      const float *b_scales
#define WEIGHTS_VALUES {b, b_group_stride, b_stride}, a_scales, b_scales
#endif

#include "kernels.cuh"

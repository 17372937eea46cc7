#include "plain_weights.cuh"
#include "product.cuh"

using Weights = PlainWeights;

#if HOPPER
#define WEIGHTS_PARAMETERS const __grid_constant__ Weights::Source b_map
#define WEIGHTS_VALUES {b_map}
#else
#define WEIGHTS_PARAMETERS const Weights::Input *b, int64_t b_group_stride, int64_t b_stride
#define WEIGHTS_VALUES {b, b_group_stride, b_stride}
#endif

#include "kernels.cuh"

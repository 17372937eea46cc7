#include "int4_weights.cuh"
#include "product.cuh"

// Low tiles seldom share their weights.
using Weights =
    Int4Weights<BK, SCALE_DEPTH, SCALE_TYPE, ZEROS != 0, BM <= 64 ? tl::streaming : tl::plain_access>;

#define WEIGHTS_PARAMETERS const int *b, const SCALE_TYPE *scales, const uint8_t *zeros
#define WEIGHTS_VALUES b, scales, zeros

#include "kernels.cuh"

#include "plain_weights.cuh"
#include "product.cuh"

using Weights = PlainWeights;

#define WEIGHTS_PARAMETERS MATRIX_PARAMETERS
#define WEIGHTS_VALUES MATRIX_VALUES

#include "kernels.cuh"

#include "fp8_weights.cuh"
#include "product.cuh"

using Weights = Fp8Weights;

#define WEIGHTS_PARAMETERS \
  MATRIX_PARAMETERS, const float *a_scales, const float *b_scales, const float *transposed
#define WEIGHTS_VALUES MATRIX_VALUES, a_scales, b_scales, transposed

#include "kernels.cuh"

/// Gathers the rows' scales, and puts those of a step side by side. Taking them from 128 rows at every step
/// would slow a tile by up to a tenth. A thread takes eight of one row.
__global__ void __launch_bounds__(128)
    grouped_transpose_scales(const float* a_scales, float* transposed, GROUPED_PARAMETERS) {
  const auto row = static_cast<int>((128 * blockIdx.x) + threadIdx.x);
  const auto first = static_cast<int>(8 * blockIdx.y);
  const int steps = tl::cdiv(K, Weights::depth);
  tl::follow_last_kernel();
  if (row >= M) return;
  const int source = GROUPED_PROBLEM.source_of(row);
  float scales[8];
#pragma unroll
  for (int own = 0; own < 8; ++own)
    scales[own] = source >= 0 && first + own < steps ? a_scales[(source * steps) + first + own] : 0;
#pragma unroll
  for (int own = 0; own < 8; ++own) {
    if (first + own < steps) transposed[((first + own) * M) + row] = scales[own];
  }
}

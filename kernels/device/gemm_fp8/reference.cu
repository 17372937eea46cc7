// What the tuner checks the FP8 GEMMs against.

#include <cuda_fp8.h>

#include "../gemm/reference_product.cuh"
#include "scales.cuh"

__global__ void gemm_fp8_reference(const __nv_fp8_e4m3* a, const float* a_scales, const __nv_fp8_e4m3* b,
                                   const float* b_scales, __nv_bfloat16* c, int64_t M, int64_t N, int64_t K) {
  const int64_t steps = (K + 127) / 128;
  const auto pick = [](Sharing sharing, int64_t block, int64_t row) {
    return sharing == Sharing::block ? block : sharing == Sharing::row ? row : 0;
  };
  reference_product(
      blockIdx.x, M, N, K,
      [&](int64_t row, int64_t k) {
        const int64_t block = TRANSPOSE_A_SCALES ? (k / 128 * M) + row : (row * steps) + (k / 128);
        return float(a[(row * K) + k]) * a_scales[pick(a_sharing, block, row)];
      },
      [&](int64_t column, int64_t k) {
        return float(b[(column * K) + k]) *
               b_scales[pick(b_sharing, (column / 128 * steps) + (k / 128), column)];
      },
      [&](int64_t row, int64_t column, float sum) { c[(row * N) + column] = __nv_bfloat16(sum); });
}

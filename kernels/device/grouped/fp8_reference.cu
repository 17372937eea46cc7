#include <cuda_fp8.h>

#include "reference.cuh"

__global__ void grouped_reference(const __nv_fp8_e4m3* a, const float* a_scales, const __nv_fp8_e4m3* b,
                                  const float* b_scales, int64_t b_group_stride, int64_t b_stride,
                                  REFERENCE_PARAMETERS) {
  const int64_t steps = (K + 127) / 128;
  const float* own_scales = b_scales + (blockIdx.y * steps * ((N + 127) / 128));
  reference_groups(
      REFERENCE_ARGUMENTS,
      [&](int64_t row, int64_t k) {
        return float(a[(row * a_stride) + k]) * a_scales[(row * steps) + (k / 128)];
      },
      [&](int64_t line, int64_t k) {
        return float(b[(blockIdx.y * b_group_stride) + (line * b_stride) + k]) *
               own_scales[(line / 128 * steps) + (k / 128)];
      });
}

#include "reference.cuh"

__global__ void grouped_reference(const TYPE* a, const TYPE* b, int64_t b_group_stride, int64_t b_stride,
                                  REFERENCE_PARAMETERS) {
  reference_groups(
      REFERENCE_ARGUMENTS, [&](int64_t row, int64_t k) { return float(a[(row * a_stride) + k]); },
      [&](int64_t line, int64_t k) {
        return float(b[(blockIdx.y * b_group_stride) + (line * b_stride) + k]);
      });
}

// What the tuner checks quantize_fp8 against. A thread takes the values of one scale.

#include <cuda_fp8.h>

#include "fp8_scale.cuh"

__global__ void quantize_reference(const TYPE* x, __nv_fp8_e4m3* values, float* scales, int width,
                                   int64_t x_stride) {
  const int64_t row = blockIdx.x;
  const int count = WHOLE_ROWS ? 1 : (width + 127) / 128;
  for (int index = static_cast<int>(threadIdx.x); index < count; index += 128) {
    const int end = WHOLE_ROWS ? width : min(128 * (index + 1), width);
    float largest = 0;
    for (int k = 128 * index; k < end; ++k) largest = fmaxf(largest, fabsf(float(x[(row * x_stride) + k])));
    const float scale = scale_for(largest);
    scales[(row * count) + index] = scale;
    for (int k = 128 * index; k < end; ++k)
      values[(row * width) + k] = __nv_fp8_e4m3(float(x[(row * x_stride) + k]) * (1 / scale));
  }
}

// What the tuner checks gemv against. A warp makes one value.

#include "../activations.cuh"

__device__ float warp_sum(float value) {
  for (int distance = 1; distance < 32; distance *= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__global__ void gemv_reference(const TYPE* x, const TYPE* weight, TYPE* y, const TYPE* norm, const TYPE* bias,
                               const TYPE* addend, int rows, int N, int K, int64_t x_stride,
                               int64_t weight_stride, int64_t y_stride, int64_t addend_stride,
                               float epsilon) {
  const int columns = N / (1 + GATED);
  const int64_t row = blockIdx.x % rows;
  const int64_t column = (blockIdx.x / rows * 4) + (threadIdx.x / 32);
  if (column >= columns) return;
  const auto product = [&](int64_t line) {
    float sum = 0;
    float squares = 0;
    for (int k = static_cast<int>(threadIdx.x % 32); k < K; k += 32) {
      const auto input = float(x[(row * x_stride) + k]);
      squares += input * input;
      sum += input * (norm != nullptr ? float(norm[k]) : 1) * float(weight[(line * weight_stride) + k]);
    }
    const float root = sqrtf((warp_sum(squares) / static_cast<float>(K)) + epsilon);
    return (warp_sum(sum) / (norm != nullptr ? root : 1)) + (bias != nullptr ? float(bias[line]) : 0);
  };
  const float value = activations::ACTIVATION(product(column)) * (GATED ? product(columns + column) : 1);
  if (threadIdx.x % 32 == 0)
    y[(row * y_stride) + column] =
        TYPE(value + (addend != nullptr ? float(addend[(row * addend_stride) + column]) : 0));
}

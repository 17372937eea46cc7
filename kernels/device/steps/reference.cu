// What the tuner checks add_rms_norm and gated_activation against. A block takes a row.

#ifdef ACTIVATION
#include "../activations.cuh"

__global__ void gated_activation_reference(const TYPE* x, TYPE* y, int64_t width, int64_t x_stride,
                                           int64_t y_stride) {
  x += blockIdx.x * x_stride;
  for (int64_t column = threadIdx.x; column < width / 2; column += blockDim.x) {
    y[(blockIdx.x * y_stride) + column] =
        TYPE(activations::ACTIVATION(float(x[column])) * float(x[(width / 2) + column]));
  }
}
#else
__global__ void add_rms_norm_reference(const TYPE* x, TYPE* residual, const TYPE* weight, TYPE* y,
                                       int64_t width, int64_t x_stride, int64_t residual_stride,
                                       int64_t y_stride, float epsilon) {
  __shared__ double parts[128];
  residual += blockIdx.x * residual_stride;
  parts[threadIdx.x] = 0;
  for (int64_t column = threadIdx.x; column < width; column += blockDim.x) {
    residual[column] = TYPE(float(residual[column]) + float(x[(blockIdx.x * x_stride) + column]));
    parts[threadIdx.x] += double{float(residual[column])} * float(residual[column]);
  }
  __syncthreads();
  double squares = 0;
  for (const double part : parts) squares += part;
  const auto factor = static_cast<float>(1 / sqrt((squares / static_cast<double>(width)) + epsilon));
  for (int64_t column = threadIdx.x; column < width; column += blockDim.x) {
    y[(blockIdx.x * y_stride) + column] =
        TYPE(float(residual[column]) * factor * (weight != nullptr ? float(weight[column]) : 1));
  }
}
#endif

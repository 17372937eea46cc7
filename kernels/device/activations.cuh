#pragma once

// The values of ACTIVATION.

namespace activations {

__device__ inline float none(float x) { return x; }
__device__ inline float relu(float x) { return x < 0 ? 0 : x; }
__device__ inline float gelu(float x) { return 0.5F * x * (1 + erff(x * 0.70710678F)); }
__device__ inline float silu(float x) { return __fdividef(x, 1 + __expf(-x)); }
__device__ inline float gelu_tanh(float x) {
  return __fdividef(x, 1 + __expf(-1.59576912F * x * (1 + (0.044715F * x * x))));
}

}  // namespace activations

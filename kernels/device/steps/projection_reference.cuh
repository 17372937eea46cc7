#pragma once

#include "../warp_sum.cuh"
#include "projection_operands.cuh"

/// A warp works it out together.
__device__ inline float projected(const Operands& in, int64_t row, int64_t line) {
  float sum = 0;
  float squares = 0;
  for (int k = static_cast<int>(threadIdx.x % 32); k < in.K; k += 32) {
    const auto input = float(in.x[(row * in.x_stride) + k]);
    squares += input * input;
    sum += input * (in.norm != nullptr ? float(in.norm[k]) : 1) *
           float(in.weight[(line * in.weight_stride) + k]);
  }
  const float root = sqrtf((warp_sum(squares) / static_cast<float>(in.K)) + in.epsilon);
  return (warp_sum(sum) / (in.norm != nullptr ? root : 1)) + (in.bias != nullptr ? float(in.bias[line]) : 0);
}

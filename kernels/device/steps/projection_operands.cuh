#pragma once

// What gemv and gemv_rotary_append have in common.

#define PROJECTION_PARAMETERS                                                                    \
  const TYPE *x, const TYPE *weight, const TYPE *norm, const TYPE *bias, int rows, int N, int K, \
      int64_t x_stride, int64_t weight_stride, float epsilon, bool constant_weights

#define PROJECTION_OPERANDS \
  Operands { x, weight, norm, bias, rows, K, x_stride, weight_stride, epsilon, constant_weights }

struct Operands {
  const TYPE* x;
  const TYPE* weight;
  const TYPE* norm;
  const TYPE* bias;
  int rows;
  int K;
  int64_t x_stride;
  int64_t weight_stride;
  float epsilon;
  bool constant_weights;
};

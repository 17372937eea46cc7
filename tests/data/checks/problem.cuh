// Each source here has a kernel `exact`, which works in double, and a kernel `candidate`, whose VERSION is
// either right but rounds differently, or has a planted mistake. A thread makes one element or one row.
#pragma once

using T = TYPE;

/// Every kernel here takes these. With `fill` other than 0, the upper right half is masked.
struct Problem {
  const T* a;
  const T* b;
  const T* c;
  T* out;
  int rows;
  int columns;
  int depth;
  float fill;

  [[nodiscard]] __device__ bool masks(int row, int column, int width) const {
    return fill != 0 && column * rows > row * width;
  }
  __device__ void store(int row, int column, float value) const {
    out[(row * columns) + column] = T(masks(row, column, columns) ? fill : value);
  }
};

__device__ inline float rounded(float value) { return static_cast<float>(T(value)); }
__device__ inline float at(const T* values, int index) { return static_cast<float>(values[index]); }
__device__ inline int thread_number() { return static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); }

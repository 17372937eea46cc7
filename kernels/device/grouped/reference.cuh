#pragma once

// What the tuner checks the products of groups against. `blockIdx.y` is a group, and the blocks beside each
// other take its tiles in turn.

#include "../activations.cuh"
#include "../gemm/reference_product.cuh"

#define REFERENCE_PARAMETERS                                                                               \
  TYPE *c, const int *sizes, const int *gather, const int *scatter, const TYPE *bias, int M, int N, int K, \
      int a_rows, int64_t a_stride, int64_t c_stride
#define REFERENCE_ARGUMENTS c, sizes, gather, scatter, bias, M, N, K, a_rows, c_stride

/// `value_of_a(row, k)` and `value_of_b(line, k)` give floats.
template <class ValueOfA, class ValueOfB>
__device__ void reference_groups(TYPE* c, const int* sizes, const int* gather, const int* scatter,
                                 const TYPE* bias, int M, int N, int K, int a_rows, int64_t c_stride,
                                 ValueOfA value_of_a, ValueOfB value_of_b) {
  int first = 0;
  int rows = 0;
  for (unsigned group = 0; group <= blockIdx.y; ++group) {
    first += rows;
    rows = min(sizes != nullptr ? max(sizes[group], 0) : M, M - first);
  }
  // With a gate, a line and its partner are neighbours, so that one thread has both.
  const auto line_of = [&](int64_t index) { return GATED ? (index % 2 * (N / 2)) + (index / 2) : index; };
  for (int64_t tile = blockIdx.x; tile < tiles_of(rows) * tiles_of(N); tile += gridDim.x) {
    float value = 0;
    reference_product(
        tile, rows, N, K,
        [&](int64_t row, int64_t k) {
          const int64_t source = gather != nullptr ? gather[first + row] : first + row;
          return source >= 0 && source < a_rows ? value_of_a(source, k) : 0;
        },
        [&](int64_t index, int64_t k) { return value_of_b(line_of(index), k); },
        [&](int64_t row, int64_t index, float sum) {
          if (bias != nullptr) sum += float(bias[(int64_t{blockIdx.y} * N) + line_of(index)]);
          value = GATED && index % 2 != 0 ? value * sum : activations::ACTIVATION(sum);
          const int64_t target = scatter != nullptr ? scatter[first + row] : first + row;
          if ((!GATED || index % 2 != 0) && target >= 0 && target < M)
            c[(target * c_stride) + (index / (1 + GATED))] = TYPE(value);
        });
  }
}

#pragma once

// What happens to a sum before it is stored: alpha, beta and the bias, then ACTIVATION and the gate, and then
// the user's EPILOGUE.

#include "../activations.cuh"

/// With a gate, a column of C takes one from each half of B.
constexpr int b_parts = GATED ? 2 : 1;

struct Epilogue {
#ifdef EPILOGUE
  static constexpr bool changes_values = true;
#else
  static constexpr bool changes_values = GATED || &activations::ACTIVATION != &activations::none;
#endif

  const TYPE* bias;
  const DATA_TYPE* data;
  /// It has C's strides.
  const OUT_TYPE* addend;
  float alpha;
  float beta;
  // Of C.
  int64_t M;
  int64_t N;
  int64_t ldc;
  int64_t c_batch_stride;

  /// With a beta of 0, the addend may hold anything.
  [[nodiscard]] __device__ bool adds() const { return SCALED && addend != nullptr && beta != 0; }

  /// `x`, and `up` from the second half of B, have had their terms added.
  __device__ __forceinline__ float operator()(float x, float up, [[maybe_unused]] int64_t batch,
                                              [[maybe_unused]] int64_t row,
                                              [[maybe_unused]] int64_t column) const {
    x = activations::ACTIVATION(x);
    if (GATED) x *= up;
#ifdef EPILOGUE
    // It may read `data` by row and column, so it must not run past the edges. A branch would make its loads
    // wait for each other.
    row = min(row, M - 1);
    column = min(column, N - 1);
    return (EPILOGUE);
#else
    return x;
#endif
  }
};

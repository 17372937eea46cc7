#pragma once

// What happens to a sum before it is stored: alpha, beta and the bias, then ACTIVATION and the gate, and then
// the user's EPILOGUE.

/// With a gate, a column of C takes one from each half of B.
constexpr int b_parts = GATED ? 2 : 1;

namespace activations {

__device__ inline float none(float x) { return x; }
__device__ inline float relu(float x) { return x < 0 ? 0 : x; }
__device__ inline float gelu(float x) { return 0.5F * x * (1 + erff(x * 0.70710678F)); }
__device__ inline float silu(float x) { return __fdividef(x, 1 + __expf(-x)); }
__device__ inline float gelu_tanh(float x) {
  return __fdividef(x, 1 + __expf(-1.59576912F * x * (1 + (0.044715F * x * x))));
}

}  // namespace activations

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

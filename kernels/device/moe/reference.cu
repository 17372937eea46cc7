// What the tuner checks a layer of experts against. A block takes a token, and a warp makes one value at a
// time.

#include "../activations.cuh"
#include "../warp_sum.cuh"

constexpr int most_inner = 256;

template <class Element>
__device__ float dot(const Element* values, const TYPE* weights, int count) {
  float sum = 0;
  for (int k = static_cast<int>(threadIdx.x % 32); k < count; k += 32)
    sum += float(values[k]) * float(weights[k]);
  return warp_sum(sum);
}

__global__ void moe_reference(const TYPE* x, const LOGIT_TYPE* logits, const TYPE* gate_up, const TYPE* down,
                              TYPE* y, int experts, int top_k, int width, int inner, int64_t x_stride,
                              int64_t y_stride, bool renormalize) {
  __shared__ float hidden[most_inner];
  __shared__ float sums[8192];
  const int64_t token = blockIdx.x;
  const int left = static_cast<int>(blockIdx.y * 8192);
  const int columns = min(width - left, 8192);
  const auto logit_of = [&](int expert) {
    return fmaxf(float(logits[(token * experts) + expert]), -INFINITY);
  };
  const auto is_picked = [&](int expert) {
    int before = 0;
    for (int other = 0; other < experts; ++other)
      before += logit_of(other) > logit_of(expert) || (logit_of(other) == logit_of(expert) && other < expert)
                    ? 1
                    : 0;
    return before < top_k;
  };
  float largest = -INFINITY;
  for (int expert = 0; expert < experts; ++expert) largest = fmaxf(largest, logit_of(expert));
  for (int column = static_cast<int>(threadIdx.x); column < columns; column += 128) sums[column] = 0;
  float total = 0;
  for (int64_t expert = 0; expert < experts; ++expert) {
    const float weight = expf(logit_of(static_cast<int>(expert)) - largest);
    const bool counts = is_picked(static_cast<int>(expert));
    if (counts || !renormalize) total += weight;
    for (int first = 0; counts && first < inner; first += most_inner) {
      const int count = min(inner - first, most_inner);
      __syncthreads();
      for (int line = static_cast<int>(threadIdx.x / 32); line < count; line += 4) {
        const TYPE* gate = gate_up + (((2 * expert * inner) + first + line) * width);
        const float value = activations::ACTIVATION(dot(x + (token * x_stride), gate, width)) *
                            dot(x + (token * x_stride), gate + (int64_t{inner} * width), width);
        if (threadIdx.x % 32 == 0) hidden[line] = float(TYPE(value));
      }
      __syncthreads();
      for (int column = static_cast<int>(threadIdx.x / 32); column < columns; column += 4) {
        const float value = dot(hidden, down + (((expert * width) + left + column) * inner) + first, count);
        if (threadIdx.x % 32 == 0) sums[column] += weight * value;
      }
    }
  }
  __syncthreads();
  for (int column = static_cast<int>(threadIdx.x); column < columns; column += 128)
    y[(token * y_stride) + left + column] = TYPE(sums[column] / total);
}

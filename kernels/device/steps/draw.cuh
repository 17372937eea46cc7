#pragma once

// What makes a row's draw. The token is the allowed one whose logit, over the temperature and with Gumbel
// noise added, is the largest. Noise depends on the token alone, and probabilities are summed as integers, so
// the result does not depend on the order of the work.

#include "../ranks.cuh"

#define SAMPLE_PARAMETERS                                                                               \
  const TYPE *logits, int *tokens, const float *temperatures, const int *top_ks, const float *top_ps,   \
      const int *counters, [[maybe_unused]] int64_t rows, int width, int64_t stride, float temperature, \
      int top_k, float top_p, int64_t seed

#define SAMPLE_DRAW                                                                        \
  Draw {                                                                                   \
    .temperature = temperatures != nullptr ? temperatures[blockIdx.x] : temperature,       \
    .top_k = top_ks != nullptr ? top_ks[blockIdx.x] : top_k,                               \
    .top_p = top_ps != nullptr ? top_ps[blockIdx.x] : top_p,                               \
    .stream = mixed(mixed(seed) + (Count{blockIdx.x} << 32) +                              \
                    static_cast<unsigned>(counters != nullptr ? counters[blockIdx.x] : 0)) \
  }

using Count = unsigned long long;

/// SplitMix64's output function.
__device__ inline Count mixed(Count bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

/// The largest of these has the highest score, and of equal ones the lowest token.
__device__ inline Count entry_of(float score, int token) {
  return (Count{rank_of(score)} << 32) | ~static_cast<unsigned>(token);
}

__device__ inline int token_of(Count entry) { return static_cast<int>(~static_cast<unsigned>(entry)); }

struct Draw {
  float temperature;
  int top_k;
  float top_p;
  Count stream;
  float largest = 0;

  [[nodiscard]] __device__ bool is_greedy() const { return !(temperature > 0) || !isfinite(largest); }

  [[nodiscard]] __device__ float log_weight(float logit) const {
    return fmaxf(__fdiv_rn(logit - largest, temperature), -INFINITY);
  }

  /// In proportion to its probability.
  [[nodiscard]] __device__ Count mass(float logit) const {
    return static_cast<Count>(expf(log_weight(logit)) * 0x1p38F);
  }

  /// Whether a token is among the top p, given the mass of those that are likelier.
  [[nodiscard]] __device__ bool allows(Count likelier, Count total) const {
    return likelier == 0 || !(top_p < 1) ||
           static_cast<double>(likelier) < top_p * static_cast<double>(total);
  }

  [[nodiscard]] __device__ Count entry(float logit, int token) const {
    // The noise lies between -2.9 and 22.9, so this one cannot beat the likeliest.
    if (log_weight(logit) < -26) return 0;
    const auto bits = static_cast<unsigned>(mixed(stream + (0x9E3779B97F4A7C15ULL * token)) >> 32);
    const float uniform = fminf((static_cast<float>(bits) + 0.5F) * 0x1p-32F, 0x1.fffffep-1F);
    return entry_of(__fsub_rn(log_weight(logit), logf(-log1pf(-uniform))), token);
  }
};

// What the tuner checks sample against. It finds both thresholds by bisection, and then draws once.

#include "draw.cuh"

template <bool IsSum, class Term>
__device__ Count over_row(const TYPE* logits, int width, unsigned least_rank, Term term) {
  __shared__ Count result;
  __syncthreads();
  if (threadIdx.x == 0) result = 0;
  __syncthreads();
  Count own = 0;
  for (int token = static_cast<int>(threadIdx.x); token < width; token += static_cast<int>(blockDim.x)) {
    const auto logit = static_cast<float>(logits[token]);
    if (rank_of(logit) >= least_rank) own = IsSum ? own + term(logit, token) : max(own, term(logit, token));
  }
  IsSum ? atomicAdd(&result, own) : atomicMax(&result, own);
  __syncthreads();
  return result;
}

__global__ void sample_reference(SAMPLE_PARAMETERS) {
  logits += blockIdx.x * stride;
  Draw draw = SAMPLE_DRAW;
  Count winner =
      over_row<false>(logits, width, 0, [](float logit, int token) { return entry_of(logit, token); });
  draw.largest = value_of(winner >> 32);
  if (!draw.is_greedy()) {
    const auto mass = [&](float logit, int) { return draw.mass(logit); };
    unsigned of_top_k = 0;
    for (unsigned bit = 1U << 31; bit != 0 && draw.top_k > 0; bit /= 2) {
      if (over_row<true>(logits, width, of_top_k | bit, [](float, int) { return Count{1}; }) >= draw.top_k)
        of_top_k |= bit;
    }
    const Count total = over_row<true>(logits, width, of_top_k, mass);
    unsigned of_top_p = 0;
    for (unsigned bit = 1U << 31; bit != 0; bit /= 2) {
      if (!draw.allows(over_row<true>(logits, width, max(of_top_p | bit, of_top_k), mass), total))
        of_top_p |= bit;
    }
    winner = over_row<false>(logits, width, max(of_top_k, of_top_p),
                             [&](float logit, int token) { return draw.entry(logit, token); });
  }
  if (threadIdx.x == 0) tokens[blockIdx.x] = token_of(winner);
}

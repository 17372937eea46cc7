// a, b and c are the queries, keys and values. The head size is `columns`, and there are `depth` keys.
#include "problem.cuh"

enum Version : unsigned char {
  blocks_of_16,
  blocks_of_32,
  blocks_of_128,
  last_block_first,
  two_rounded_halves,
  keeps_the_old_accumulator,
  keeps_the_old_total,
  drops_one_key,
  sees_one_key_too_many,
  scales_the_scores_wrongly,
  shifts_the_first_values,
};

constexpr int head_size = 64;
constexpr Version version = VERSION;

template <class Real>
__device__ Real score(const Problem& p, int row, int key, int slack) {
  Real sum = 0;
  for (int d = 0; d < head_size; ++d)
    sum += Real{at(p.a, (row * head_size) + d)} * at(p.b, (key * head_size) + d);
  return (sum / 8) + (p.masks(row, key - slack, p.depth) ? p.fill : 0);
}

__global__ void exact(Problem p) {
  const int row = thread_number();
  if (row >= p.rows) return;
  double largest = -INFINITY;
  for (int key = 0; key < p.depth; ++key) largest = fmax(largest, score<double>(p, row, key, 0));
  double sums[head_size] = {};
  double total = 0;
  for (int key = 0; key < p.depth; ++key) {
    const double weight = exp(score<double>(p, row, key, 0) - largest);
    total += weight;
    for (int d = 0; d < head_size; ++d) sums[d] += weight * at(p.c, (key * head_size) + d);
  }
  for (int d = 0; d < head_size; ++d) p.out[(row * head_size) + d] = T(static_cast<float>(sums[d] / total));
}

/// As in FlashAttention, the weights are rounded to T before they meet the values.
struct OnlineSoftmax {
  float largest = -3e38F;
  float total = 0;
  float sums[head_size] = {};

  __device__ void add_block(const Problem& p, int row, int first, int end) {
    const auto score_of = [&](int key) {
      const float scale = version == scales_the_scores_wrongly ? 1.1F : 1;
      // Without a mask, the key too many is the first one again.
      const bool repeats = version == sees_one_key_too_many && p.fill == 0 && key == 0;
      return (scale * score<float>(p, row, key, version == sees_one_key_too_many ? 1 : 0)) +
             (repeats ? 0.693F : 0);
    };
    const float before = largest;
    for (int key = first; key < end; ++key) largest = fmaxf(largest, score_of(key));
    if (version != keeps_the_old_total) total *= expf(before - largest);
    for (float& sum : sums) sum *= version == keeps_the_old_accumulator ? 1 : expf(before - largest);
    for (int key = first; key < end; ++key) {
      if (version == drops_one_key && key == 31) continue;
      const float weight = expf(score_of(key) - largest);
      const int source = version == shifts_the_first_values && key < 4 ? key + 1 : key;
      total += weight;
      for (int d = 0; d < head_size; ++d) sums[d] += rounded(weight) * at(p.c, (source * head_size) + d);
    }
  }
};

__global__ void candidate(Problem p) {
  const int row = thread_number();
  if (row >= p.rows) return;
  constexpr int block = version == blocks_of_16 ? 16 : (version == blocks_of_128 ? 128 : 32);
  OnlineSoftmax halves[2];
  for (int step = 0; step < p.depth; step += block) {
    const int first = version == last_block_first ? p.depth - block - step : step;
    halves[version == two_rounded_halves && 2 * first >= p.depth ? 1 : 0].add_block(p, row, first,
                                                                                    first + block);
  }
  const auto& [one, other] = halves;
  const float largest = fmaxf(one.largest, other.largest);
  const float shares[] = {one.total * expf(one.largest - largest),
                          other.total * expf(other.largest - largest)};
  for (int d = 0; d < head_size; ++d) {
    float value = one.sums[d] / one.total;
    if (version == two_rounded_halves && shares[1] > 0)
      value = ((shares[0] * rounded(value)) + (shares[1] * rounded(other.sums[d] / other.total))) /
              (shares[0] + shares[1]);
    p.out[(row * head_size) + d] = T(value);
  }
}

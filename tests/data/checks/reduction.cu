// Each output is the sum of `depth` consecutive inputs.
#include "problem.cuh"

enum Version : unsigned char {
  sequential,
  backward,
  lanes_of_a_warp,
  compensated,
  rounded_partial_sums,
  drops_the_last_term,
  counts_a_term_twice,
  drops_a_lane,
  skips_the_last_output,
  negates_one_output,
};

template <class Real>
__device__ Real sum_of(const T* values, int first, int end, int step) {
  Real sum = 0;
  for (int index = first; step > 0 ? index < end : index > end; index += step) sum += at(values, index);
  return sum;
}

__global__ void exact(Problem p) {
  const int index = thread_number();
  if (index < p.rows * p.columns)
    p.store(index / p.columns, index % p.columns, sum_of<double>(p.a + (index * p.depth), 0, p.depth, 1));
}

__global__ void candidate(Problem p) {
  constexpr Version version = VERSION;
  const int index = thread_number();
  if (index >= (p.rows * p.columns) - (version == skips_the_last_output ? 1 : 0)) return;
  const T* values = p.a + (index * p.depth);
  float sum = version == counts_a_term_twice ? at(values, 0) : 0;
  if (version == backward) {
    sum = sum_of<float>(values, p.depth - 1, -1, -1);
  } else if (version == lanes_of_a_warp || version == drops_a_lane) {
    for (int lane = version == drops_a_lane ? 1 : 0; lane < 32; ++lane)
      sum += sum_of<float>(values, lane, p.depth, 32);
  } else if (version == rounded_partial_sums) {
    for (int part = 0; part < 4; ++part) sum += rounded(sum_of<float>(values, part, p.depth, 4));
  } else if (version == compensated) {
    float lost = 0;
    for (int term = 0; term < p.depth; ++term) {
      const float next = sum + (at(values, term) - lost);
      lost = (next - sum) - (at(values, term) - lost);
      sum = next;
    }
  } else {
    sum += sum_of<float>(values, 0, p.depth - (version == drops_the_last_term ? 1 : 0), 1);
  }
  p.store(index / p.columns, index % p.columns,
          version == negates_one_output && index == 20 * p.columns ? -sum : sum);
}

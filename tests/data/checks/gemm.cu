#include "problem.cuh"

enum Version : unsigned char {
  forward,
  backward,
  split_in_four,
  even_and_odd,
  rounded_partial_sums,
  drops_the_last_term,
  repeats_a_column,
  zeroes_one_element,
  scales_by_five_percent,
  skips_the_last_row,
  masks_the_diagonal,
  zeroes_small_rows,
};

template <class Real>
__device__ Real dot(const Problem& p, int row, int column, int first, int end, int step) {
  Real sum = 0;
  for (int k = first; k != end; k += step)
    sum += Real{at(p.a, (row * p.depth) + k)} * at(p.b, (k * p.columns) + column);
  return sum;
}

__global__ void exact(Problem p) {
  const int row = thread_number() / p.columns;
  const int column = thread_number() % p.columns;
  if (row < p.rows) p.store(row, column, dot<double>(p, row, column, 0, p.depth, 1));
}

__global__ void candidate(Problem p) {
  constexpr Version version = VERSION;
  const int row = thread_number() / p.columns;
  const int column = thread_number() % p.columns;
  if (row >= p.rows - (version == skips_the_last_row ? 1 : 0)) return;
  const int source = version == repeats_a_column && column == 7 ? 6 : column;
  float sum = 0;
  if (version == backward) {
    sum = dot<float>(p, row, source, p.depth - 1, -1, -1);
  } else if (version == even_and_odd) {
    sum = dot<float>(p, row, source, 0, p.depth, 2) + dot<float>(p, row, source, 1, p.depth + 1, 2);
  } else if (version == split_in_four || version == rounded_partial_sums) {
    for (int part = 0; part < 4; ++part) {
      const auto partial = dot<float>(p, row, source, part * p.depth / 4, (part + 1) * p.depth / 4, 1);
      sum += version == split_in_four ? partial : rounded(partial);
    }
  } else {
    sum = dot<float>(p, row, source, 0, p.depth - (version == drops_the_last_term ? 1 : 0), 1);
  }
  if (version == zeroes_one_element && row == 40 && column == 9) sum = 0;
  if (version == scales_by_five_percent) sum *= 1.05F;
  if (version == masks_the_diagonal && column * p.rows == row * p.columns) sum = p.fill;
  if (version == zeroes_small_rows && row % 16 == 11) sum = 0;
  p.store(row, column, sum);
}

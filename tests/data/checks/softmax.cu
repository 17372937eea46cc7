// Here the mask is added to the input, so the masked outputs are zero.
#include "problem.cuh"

enum Version : unsigned char {
  three_passes,
  online,
  powers_of_two,
  backward,
  rounded_exponentials,
  total_misses_an_eighth,
  total_counts_the_padding,
  has_another_temperature,
  zeroes_the_first_column,
  skips_the_last_row,
  skips_the_tail,
};

__device__ float input(const Problem& p, int row, int column) {
  return (2 * at(p.a, (row * p.columns) + column)) + (p.masks(row, column, p.columns) ? p.fill : 0);
}

__global__ void exact(Problem p) {
  const int row = thread_number();
  if (row >= p.rows) return;
  double largest = -INFINITY;
  double total = 0;
  for (int column = 0; column < p.columns; ++column) largest = fmax(largest, double{input(p, row, column)});
  for (int column = 0; column < p.columns; ++column) total += exp(input(p, row, column) - largest);
  for (int column = 0; column < p.columns; ++column)
    p.out[(row * p.columns) + column] = T(static_cast<float>(exp(input(p, row, column) - largest) / total));
}

__global__ void candidate(Problem p) {
  constexpr Version version = VERSION;
  const int row = thread_number();
  if (row >= p.rows - (version == skips_the_last_row ? 1 : 0)) return;
  float largest = -3e38F;
  const auto exponential = [&](float value) {
    const float below = (value - largest) * (version == has_another_temperature ? 1.05F : 1);
    const float result = version == powers_of_two ? exp2f(below * 1.442695F) : expf(below);
    return version == rounded_exponentials ? rounded(result) : result;
  };
  float total = 0;
  for (int column = 0; column < p.columns; ++column) {
    const float before = largest;
    largest = fmaxf(largest, input(p, row, column));
    total = (total * expf(before - largest)) + exponential(input(p, row, column));
  }
  if (version != online) {
    total = version == total_counts_the_padding ? 24 * exponential(0) : 0;
    for (int step = version == total_misses_an_eighth ? p.columns / 8 : 0; step < p.columns; ++step)
      total += exponential(input(p, row, version == backward ? p.columns - 1 - step : step));
  }
  for (int column = 0; column < p.columns - (version == skips_the_tail ? 3 : 0); ++column) {
    const float value = exponential(input(p, row, column));
    const bool is_zeroed = version == zeroes_the_first_column && column == 0;
    p.out[(row * p.columns) + column] =
        T(is_zeroed ? 0 : (version == backward ? value * (1 / total) : value / total));
  }
}

// Inclusive sums along each row.
#include "problem.cuh"

enum Version : unsigned char {
  sequential,
  each_from_its_end,
  blocks_of_32,
  blocks_of_7,
  rounded_carries,
  exclusive,
  loses_one_carry,
  carry_misses_a_term,
  repeats_the_last_sum,
  skips_a_block,
};

__global__ void exact(Problem p) {
  const int row = thread_number();
  double sum = 0;
  for (int column = 0; row < p.rows && column < p.columns; ++column)
    p.store(row, column, sum += at(p.a, (row * p.columns) + column));
}

__global__ void candidate(Problem p) {
  constexpr Version version = VERSION;
  const int row = thread_number();
  if (row >= p.rows) return;
  const T* values = p.a + (row * p.columns);
  const int block = version == sequential ? p.columns : (version == blocks_of_7 ? 7 : 32);
  float carry = 0;
  for (int first = 0; first < p.columns; first += block) {
    if (version == loses_one_carry && first == 96) carry = 0;
    const float offset = version == rounded_carries ? rounded(carry) : carry;
    const int end = min(first + block, p.columns);
    float within = 0;
    for (int column = first; column < end; ++column) {
      const float before = within;
      within += at(values, column);
      const bool lags = version == exclusive || (version == repeats_the_last_sum && column == 63);
      float sum = offset + (lags ? before : within);
      if (version == each_from_its_end) {
        sum = 0;
        for (int term = column; term >= 0; --term) sum += at(values, term);
      }
      if (version != skips_a_block || first != 64) p.store(row, column, sum);
    }
    carry += within - (version == carry_misses_a_term && first == 0 ? at(values, end - 1) : 0);
  }
}

#pragma once

/// Where a weight lies among those of its 64 lines: the word of 32 bits, and the shift within it.
struct Nibble {
  int64_t word;
  int shift;
};

__device__ inline Nibble nibble_of(int line, int64_t k) {
  const int column = static_cast<int>(k % 64);
  const int thread = (line / 16 * 32) + (line % 8 * 4) + (column % 8 / 2);
  return {(k / 64 * 512) + (thread * 4) + (column / 16),
          (column % 2 * 16) + (column / 8 % 2 * 8) + (line / 8 % 2 * 4)};
}

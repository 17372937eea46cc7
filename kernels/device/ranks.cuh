#pragma once

/// Integers in the order of the floats. NaN counts as minus infinity, and both zeros as one.
__device__ inline unsigned rank_of(float value) {
  const unsigned bits = __float_as_uint(__fadd_rn(fmaxf(value, -INFINITY), 0));
  return bits >> 31 != 0 ? ~bits : bits | (1U << 31);
}

__device__ inline float value_of(unsigned rank) {
  return __uint_as_float(rank >> 31 != 0 ? rank ^ (1U << 31) : ~rank);
}

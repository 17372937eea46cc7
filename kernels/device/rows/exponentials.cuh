#pragma once

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

/// The largest of some values, and the sum of exp(value - largest).
struct Exponentials {
  float largest;
  float sum;

  /// What to subtract before exp. If all values are -infinity, subtracting that would give NaN.
  __device__ static float shift_for(float largest) { return largest == -INFINITY ? 0 : largest; }
};

__device__ __forceinline__ Exponentials merge(Exponentials one, Exponentials other) {
  const float largest = fmaxf(one.largest, other.largest);
  const float shift = Exponentials::shift_for(largest);
  // Not fused, so that the order of the two does not matter.
  return {largest, __fadd_rn(__fmul_rn(one.sum, tl::fast_exp(one.largest - shift)),
                             __fmul_rn(other.sum, tl::fast_exp(other.largest - shift)))};
}

/// Of each thread's own part of the rows.
template <class Values>
__device__ __forceinline__ auto own_exponentials(const Values& values) {
  const auto largest =
      tl::reduce_own_rows(values, -INFINITY, [](float one, float other) { return fmaxf(one, other); });
  const auto sums = tl::reduce_own_rows(tl::exp(values - tl::map(Exponentials::shift_for, largest)), 0.0F,
                                        [](float one, float other) { return one + other; });
  return tl::map([](float most, float sum) { return Exponentials{most, sum}; }, largest, sums);
}

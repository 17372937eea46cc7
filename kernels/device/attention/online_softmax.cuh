#pragma once

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

static_assert(sizeof(TYPE) == 2, "TYPE is __nv_bfloat16 or __half");

/// The softmax of rows that come a block of scores at a time. Weights are taken relative to a shift, which is
/// the largest score of some earlier block. Only when they come out too large is a new largest looked for, so
/// most blocks cost neither a maximum nor a rescaling of the sums.
template <class Scores>
class OnlineSoftmax {
 public:
  using Column = typename Scores::Column;
  using Weights = typename Scores::template Of<TYPE>;

  /// The weights of some scores, whose scale is positive and includes the change to base 2.
  __device__ __forceinline__ Weights weigh(Scores& scores, float scale) {
    has_shifted_ = must_shift_;
    Weights weights;
    Column added;
#pragma unroll 1
    while (true) {
      if (has_shifted_) shift_to(scores, scale);
      const Scores exact = tl::map(
          [&](float score, float by) { return tl::fast_exp2(fmaf(score, scale, -by)); }, scores, shift_);
      weights = tl::cast<TYPE>(exact);
      added = tl::reduce_own_rows(exact, 0.0F, Add());
      tl::pin(weights);
      if (has_shifted_ || !anywhere(added > most_added)) break;
      has_shifted_ = true;
    }
    parts_ += added;
    return weights;
  }

  /// Brings the sums of earlier weights in line with the last ones.
  template <class Sums>
  __device__ __forceinline__ void rescale(Sums& sums) const {
    if (has_shifted_) sums *= correction_;
  }

  /// What the sums are to be multiplied by in the end. It is 0 for a row with no key.
  [[nodiscard]] __device__ __forceinline__ Column factor() const {
    return tl::map([](float total) { return total == 0 ? 0 : __fdividef(1, total); }, totals());
  }

  /// A row's weights add up to its total, times 2 to the power of its shift.
  [[nodiscard]] __device__ __forceinline__ Column totals() const { return tl::finish_rows(parts_, Add()); }
  [[nodiscard]] __device__ __forceinline__ const Column& shifts() const { return shift_; }

 private:
  /// No weight is then past the range of half.
  static constexpr float most_added = 0x1p15F;

  __device__ __forceinline__ void shift_to(Scores& scores, float& scale) {
    const Column shift = tl::maximum(shift_, tl::row_max(scores) * scale);
    correction_ = tl::exp2(shift_ - shift);
    shift_ = shift;
    parts_ *= correction_;
    // A fused product would miss so large a shift by more than exp2 can bear.
    must_shift_ = anywhere(tl::abs(shift) > 0x1p24F);
    if (must_shift_) {
      scores = tl::map([&](float score) { return __fmul_rn(score, scale); }, scores);
      scale = 1;
    }
  }

  struct Add {
    __device__ float operator()(float one, float other) const { return one + other; }
  };

  /// The same in all threads that share a row, so that they can branch.
  template <class Conditions>
  __device__ __forceinline__ static bool anywhere(const Conditions& conditions) {
    bool holds = false;
#pragma unroll
    for (const auto& row : conditions.values) holds |= row[0];
    return Scores::layout::warps_across == 1 ? __any_sync(~0U, holds) : __syncthreads_or(holds);
  }

  /// Finite, so that a row with no key so far gets weights of 0 and not NaN.
  Column shift_ = tl::full<Column>(-3.4028235e38F);
  Column correction_{};
  Column parts_{};
  bool has_shifted_ = false;
  bool must_shift_ = true;
};

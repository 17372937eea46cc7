// y = exp(x) / the sum of exp(x) over the row. A row that is all -infinity gives zeros.

#include <warptune/tile.cuh>

#include "exponentials.cuh"
#include "rows.cuh"

struct Softmax {
  static constexpr float padding = -INFINITY;
  static constexpr int parameters = 0;
  tl::View<TYPE> y;

  __device__ static Exponentials nothing() { return {-INFINITY, 0}; }

  /// A part of a row, as far as it gets without the rest.
  struct Partial {
    Values::Column::Of<Exponentials> summary;
    Values::Of<float> exponentials;
  };

  __device__ __forceinline__ static Partial begin(const Values& x) {
    const auto largest = tl::row_max(x);
    const auto exponentials = tl::exp(x - tl::map(Exponentials::shift_for, largest));
    return {tl::map([](float most, float sum) { return Exponentials{most, sum}; }, largest,
                    tl::row_sum(exponentials)),
            exponentials};
  }

  /// What `result` gives, without taking the exponentials again.
  template <class Summary>
  __device__ __forceinline__ static auto finish(const Partial& partial, const Summary& summary) {
    const auto factor = [](Exponentials part, Exponentials all) {
      return all.sum == 0 ? 0 : __fdividef(tl::fast_exp(part.largest - all.largest), all.sum);
    };
    return partial.exponentials * tl::map(factor, partial.summary, summary);
  }

  __device__ __forceinline__ static auto summarise(const Values& x, int) { return begin(x).summary; }

  template <class Summary>
  __device__ __forceinline__ auto result(const Values& x, const Summary& summary, const Parameters&) const {
    const auto shift =
        tl::map([](Exponentials all) { return Exponentials::shift_for(all.largest); }, summary);
    const auto factor = tl::map([](Exponentials all) { return all.sum == 0 ? 0 : 1 / all.sum; }, summary);
    return tl::exp(x - shift) * factor;
  }
};

__global__ void __launch_bounds__(32 * NUM_WARPS, least_blocks<Softmax>())
    softmax(const TYPE* x, TYPE* y, int64_t rows, int64_t width, int64_t x_stride, int64_t y_stride) {
  tl::follow_last_kernel();
  run_rows({x, rows, width, x_stride}, Softmax{{y, rows, width, y_stride}});
}

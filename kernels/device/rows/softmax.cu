// y = exp(x) / the sum of exp(x) over the row. A row that is all -infinity gives zeros.

#include <warptune/tile.cuh>

#include "exponentials.cuh"
#include "rows.cuh"

struct Softmax {
  static constexpr float padding = -INFINITY;
  static constexpr int parameters = 0;
  tl::View<TYPE> y;

  __device__ static Exponentials nothing() { return {-INFINITY, 0}; }

  __device__ __forceinline__ static auto summarise(const Values& x, int) {
    const auto largest = tl::row_max(x);
    return tl::map([](float most, float sum) { return Exponentials{most, sum}; }, largest,
                   tl::row_sum(tl::exp(x - tl::map(Exponentials::shift_for, largest))));
  }

  template <class Summary>
  __device__ __forceinline__ void write(const Values& x, const Summary& summary, const Parameters&,
                                        int64_t row, int64_t column) const {
    const auto shift =
        tl::map([](Exponentials all) { return Exponentials::shift_for(all.largest); }, summary);
    const auto factor = tl::map([](Exponentials all) { return all.sum == 0 ? 0 : 1 / all.sum; }, summary);
    tl::store<tl::in_whole_runs>(y.from(row, column), tl::exp(x - shift) * factor);
  }
};

__global__ void __launch_bounds__(32 * NUM_WARPS)
    softmax(const TYPE* x, TYPE* y, int64_t rows, int64_t width, int64_t x_stride, int64_t y_stride) {
  run_rows({x, rows, width, x_stride}, Softmax{{y, rows, width, y_stride}});
}

// y = x / sqrt(the row's mean of x * x + epsilon) * weight.

#include <warptune/tile.cuh>

#include "rows.cuh"

struct Squares {
  float sum;
};

__device__ __forceinline__ Squares merge(Squares one, Squares other) { return {one.sum + other.sum}; }

struct RmsNorm {
  static constexpr float padding = 0;
  static constexpr int parameters = 1;
  tl::View<TYPE> y;
  const TYPE* weight;
  float epsilon;

  __device__ static Squares nothing() { return {}; }

  __device__ __forceinline__ static auto summarise(const Values& x, int) {
    return tl::map([](float sum) { return Squares{sum}; }, tl::row_sum(x * x));
  }

  template <class Summary>
  __device__ __forceinline__ auto result(const Values& x, const Summary& summary,
                                         const Parameters& given) const {
    const auto width = static_cast<float>(y.columns);
    const auto factor =
        tl::map([&](Squares all) { return rsqrtf(__fdividef(all.sum, width) + epsilon); }, summary);
    return x * factor * given.weight;
  }
};

__global__ void __launch_bounds__(32 * NUM_WARPS, least_blocks<RmsNorm>())
    rms_norm(const TYPE* x, const TYPE* weight, TYPE* y, int64_t rows, int64_t width, float epsilon,
             int64_t x_stride, int64_t y_stride) {
  tl::follow_last_kernel();
  run_rows({x, rows, width, x_stride}, RmsNorm{{y, rows, width, y_stride}, weight, epsilon});
}

// y = (x - mean) / sqrt(variance + epsilon) * weight + bias, over each row.

#include <warptune/tile.cuh>

#include "rows.cuh"

/// The squares are of distances from the mean, so a large mean does not drown the variance.
struct Moments {
  float count;
  float mean;
  float squares;
};

__device__ __forceinline__ Moments merge(Moments one, Moments other) {
  const float count = one.count + other.count;
  const float share = __fdividef(other.count, fmaxf(count, 1));
  const float distance = other.mean - one.mean;
  return {count, one.mean + (distance * share),
          one.squares + other.squares + (distance * share * one.count * distance)};
}

struct LayerNorm {
  static constexpr float padding = 0;
  static constexpr int parameters = 2;
  tl::View<TYPE> y;
  const TYPE* weight;
  const TYPE* bias;
  float epsilon;

  __device__ static Moments nothing() { return {}; }

  __device__ __forceinline__ static auto summarise(const Values& x, int columns) {
    const auto count = static_cast<float>(columns);
    const auto mean = tl::row_sum(x) / fmaxf(count, 1);
    const auto distance = tl::where(tl::column_indices<Values>() / RUN < columns / RUN, x - mean, 0.0F);
    const auto squares = tl::row_sum(distance * distance);
    // Only floats have the digits to show how the mean was rounded, which the distances' sum takes back.
    const auto drift = sizeof(TYPE) == 4 ? tl::row_sum(distance) / fmaxf(count, 1) : decltype(mean){};
    return tl::map([&](float centre, float sum) { return Moments{count, centre, fmaxf(sum, 0)}; },
                   mean + drift, squares - (drift * drift * count));
  }

  template <class Summary>
  __device__ __forceinline__ auto result(const Values& x, const Summary& summary,
                                         const Parameters& given) const {
    const auto mean = tl::map([](Moments all) { return all.mean; }, summary);
    const auto factor =
        tl::map([&](Moments all) { return rsqrtf(__fdividef(all.squares, all.count) + epsilon); }, summary);
    return ((x - mean) * factor * given.weight) + given.bias;
  }
};

__global__ void __launch_bounds__(32 * NUM_WARPS, least_blocks<LayerNorm>())
    layer_norm(const TYPE* x, const TYPE* weight, const TYPE* bias, TYPE* y, int64_t rows, int64_t width,
               float epsilon, int64_t x_stride, int64_t y_stride) {
  tl::follow_last_kernel();
  run_rows({x, rows, width, x_stride}, LayerNorm{{y, rows, width, y_stride}, weight, bias, epsilon});
}

// A block holds one row in its registers. The norm is that of the rounded sum, as if it were a kernel apart.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

__global__ void __launch_bounds__(32 * NUM_WARPS)
    add_rms_norm(const TYPE* x, TYPE* residual, const TYPE* weight, TYPE* y, [[maybe_unused]] int64_t rows,
                 int64_t width, int64_t x_stride, int64_t residual_stride, int64_t y_stride, float epsilon) {
  tl::follow_last_kernel();
  using Row = tl::Tile<TYPE, 1, WIDTH>;
  const tl::View stream(residual + (blockIdx.x * residual_stride), width);
  const Row weights = tl::load<Row>(tl::View(weight, weight != nullptr ? width : 0), 1);
  const Row sums =
      tl::cast<TYPE>(tl::load<Row>(tl::View(x + (blockIdx.x * x_stride), width)) + tl::load<Row>(stream));
  tl::store(stream, sums);
  const float factor = rsqrtf((tl::total_sum(sums * sums) / static_cast<float>(width)) + epsilon);
  tl::store(tl::View(y + (blockIdx.x * y_stride), width), sums * factor * weights);
}

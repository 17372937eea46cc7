// Sixteen lanes take the 128 values that share a scale, or a block the whole row.

#include <cuda_fp8.h>
#include <warptune/tile.cuh>

#include "fp8_scale.cuh"

namespace tl = warptune::tile;

#if WHOLE_ROWS
__global__ void __launch_bounds__(32 * NUM_WARPS)
    quantize_fp8(const TYPE* x, __nv_fp8_e4m3* values, float* scales, [[maybe_unused]] int64_t rows,
                 int width, int64_t x_stride) {
  using Chunk = tl::Tile<float, 1, 1024 * NUM_WARPS, tl::Layout<tl::Block, 8, 1, 32, NUM_WARPS>>;
  tl::follow_last_kernel();
  const tl::View row(x + (blockIdx.x * x_stride), width);
  Chunk largest{};
  for (int first = 0; first < width; first += Chunk::columns)
    largest = tl::maximum(largest, tl::abs(tl::load<Chunk>(row.from(0, first))));
  const float scale = scale_for(tl::total_max(largest));
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
  for (int first = 0; first < width; first += Chunk::columns) {
    tl::store(tl::View(values + (int64_t{blockIdx.x} * width), width).from(0, first),
              tl::load<Chunk>(row.from(0, first)) * (1 / scale));
  }
}
#else
__global__ void __launch_bounds__(32 * NUM_WARPS)
    quantize_fp8(const TYPE* x, __nv_fp8_e4m3* values, float* scales, int64_t rows, int width,
                 int64_t x_stride) {
  using Block = tl::Tile<float, 8 * NUM_WARPS, 128, tl::Layout<tl::Block, 8, 1, 16, 1>>;
  const unsigned steps = tl::cdiv(width, 128);
  const int64_t top = int64_t{blockIdx.x / steps} * Block::rows;
  const unsigned step = blockIdx.x % steps;
  tl::follow_last_kernel();
  const auto block = tl::load<Block>(tl::View(x, rows, width, x_stride).from(top, 128 * step));
  const auto own = tl::map([](float largest) { return scale_for(largest); }, tl::row_max(tl::abs(block)));
  tl::store(tl::View(scales + step, rows, 1, steps).from(top, 0), own);
  tl::store(tl::View(values, rows, width).from(top, 128 * step), block * (1 / own));
}
#endif

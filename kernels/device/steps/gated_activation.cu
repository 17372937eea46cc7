#include <warptune/tile.cuh>

#include "../activations.cuh"

namespace tl = warptune::tile;

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gated_activation(const TYPE* x, TYPE* y, int64_t rows, int64_t width, int64_t x_stride,
                     int64_t y_stride) {
  tl::follow_last_kernel();
  using Part = tl::Tile<TYPE, 1, 1024>;
  const int64_t half = width / 2;
  const auto parts = static_cast<unsigned>(tl::cdiv(half, Part::columns));
  const int64_t row = blockIdx.x / parts;
  const int64_t column = int64_t{blockIdx.x % parts} * Part::columns;
  const Part gate = tl::load<Part>(tl::View(x, rows, half, x_stride).from(row, column));
  const Part up = tl::load<Part>(tl::View(x + half, rows, half, x_stride).from(row, column));
  tl::store(tl::View(y, rows, half, y_stride).from(row, column),
            tl::map([](float value) { return activations::ACTIVATION(value); }, gate) * up);
}

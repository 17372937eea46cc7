// A fused softmax. A block holds ROWS rows in registers, so each value is read once and written once.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

__global__ void softmax(const float* x, float* y, int rows, int columns) {
  const int first = static_cast<int>(blockIdx.x) * ROWS;
  // The tile may be wider than the matrix. exp turns this filling into zeros.
  const auto values =
      tl::load<tl::Tile<float, ROWS, WIDTH>>(tl::View(x, rows, columns).from(first, 0), -INFINITY);
  // A reduction gives a column, which is broadcast along the rows.
  const auto weights = tl::exp(values - tl::row_max(values));
  tl::store(tl::View(y, rows, columns).from(first, 0), weights * (1 / tl::row_sum(weights)));
}

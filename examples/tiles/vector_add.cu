// z = x + y. A view knows where its memory ends, so the last block needs no code of its own.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

__global__ void vector_add(const float* x, const float* y, float* z, int64_t n) {
  using Part = tl::Tile<float, 1, BLOCK>;
  const int64_t first = int64_t{blockIdx.x} * BLOCK;
  const Part sum =
      tl::load<Part>(tl::View(x, n).from(0, first)) + tl::load<Part>(tl::View(y, n).from(0, first));
  tl::store(tl::View(z, n).from(0, first), sum);
}

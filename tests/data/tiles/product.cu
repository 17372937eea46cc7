// C = 1 + A * B, with each operand given to dot in one of these forms.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

enum Form : uint8_t { shared, transposed, striped, fragments };

/// A transposed operand is stored that way in global memory too.
template <Form Given, int Rows, int Columns, int Which>
__device__ auto operand(const TYPE* values) {
  if constexpr (Given == striped) {
    return tl::load<tl::Tile<TYPE, Rows, Columns>>(tl::View(values, Rows, Columns));
  } else if constexpr (Given == fragments) {
    return tl::load<typename tl::Accumulator<Rows, Columns>::template Of<TYPE>>(
        tl::View(values, Rows, Columns));
  } else {
    constexpr int height = Given == shared ? Rows : Columns;
    constexpr int width = Given == shared ? Columns : Rows;
    __shared__ tl::SharedTile<TYPE, height, width> tile;
    tl::copy_async(tile, tl::View(values, height, width));
    tl::commit_copies();
    tl::wait_for_copies();
    if constexpr (Given == shared) {
      return tile.whole();
    } else {
      return tl::transpose(tile);
    }
  }
}

__global__ void product(const TYPE* a, const TYPE* b, float* c) {
  auto sums = tl::full<tl::Accumulator<M, N>>(1);
  const auto left = operand<LEFT, M, K, 0>(a);
  tl::dot(sums, left, operand<RIGHT, K, N, 1>(b));
  tl::store(tl::View(c, M, N), sums);
}

// loss = log(the sum of exp(x) over the row) - x[label]. Nothing of a row has to be kept, so each thread sums
// up its part chunk by chunk, and the threads meet only at the end.

#include <warptune/tile.cuh>

#include "exponentials.cuh"
#include "merge.cuh"

using Values = tl::Tile<TYPE, ROWS, CHUNK, tl::Striped<ROWS, CHUNK, RUN>>;

__global__ void __launch_bounds__(32 * NUM_WARPS)
    cross_entropy(const TYPE* x, const int64_t* labels, float* loss, int64_t rows, int64_t width,
                  int64_t ignore_index, int64_t x_stride) {
  const int64_t first = int64_t{blockIdx.x} * ROWS;
  const auto own = tl::View(x, rows, width, x_stride).from(first, 0);
  const auto label = tl::load<Values::Column::Of<int64_t>>(tl::View(labels, rows, 1).from(first, 0), -1);
  const auto chosen = tl::map(
      [&](int row, int64_t index) {
        return index >= 0 && index < width ? float(own.data[(row * x_stride) + index]) : NAN;
      },
      tl::row_indices<Values>(), label);
  auto parts = tl::full<Values::Column::Of<Exponentials>>({-INFINITY, 0});
#pragma unroll 1
  for (int64_t column = 0; column < width; column += CHUNK) {
    const auto values = tl::load<Values, tl::in_whole_runs | tl::streaming>(own.from(0, column), -INFINITY);
    parts = tl::map(Merge(), parts, own_exponentials(values));
  }
  const auto losses =
      tl::map([](Exponentials all, float value) { return all.largest - value + logf(all.sum); },
              tl::finish_rows(parts, Merge()), chosen);
  tl::store(tl::View(loss, rows, 1).from(first, 0), tl::where(label == ignore_index, 0.0F, losses));
}

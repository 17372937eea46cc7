// Uses each kind of operation on one ROWS x COLUMNS tile, of which the matrix may fill only a part.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

#if FRAGMENTS
using Values = tl::Accumulator<ROWS, COLUMNS>::Of<TYPE>;
#else
using Values = tl::Tile<TYPE, ROWS, COLUMNS>;
#endif

__global__ void statistics(const TYPE* x, int rows, int columns, TYPE* y, float* of_rows, float* of_columns,
                           float* totals) {
  const auto values = tl::load<Values>(tl::View(x, rows, columns), 5);
  const auto first_row = tl::load<Values::Row>(tl::View(x, columns));
  const auto first_column = tl::load<Values::Column>(tl::View(x, rows, 1, columns));
  auto mixed = tl::where(tl::row_indices<Values>() < tl::column_indices<Values>() && !(values == 0),
                         2 * values, tl::maximum(-values, first_row));
  mixed -= tl::abs(first_column);
  tl::store(tl::View(y, rows, columns), mixed);
  tl::store(tl::View(of_rows, ROWS, 1), tl::row_sum(values) + (100 * tl::row_min(values)));
  tl::store(tl::View(of_columns, COLUMNS), tl::column_sum(values) + (100 * tl::column_max(values - 9)));
  const auto sum = tl::total_sum(values);
  const auto positive = tl::total_sum(values > 0);
  if (threadIdx.x + 1 < blockDim.x) return;
  totals[0] = sum;
  totals[1] = positive;
}

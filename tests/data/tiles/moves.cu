#include <warptune/tile.cuh>

using namespace warptune::tile;

__global__ void moves(const float* x, const __half* halves, float* mixed, float* flipped, float* corner,
                      float* across, float* down) {
  const auto values = load<Tile<float, ROWS, COLUMNS>>(View(x, ROWS, COLUMNS));
  const auto factors = load<Tile<__half, ROWS, COLUMNS>>(View(halves, ROWS, COLUMNS));
  const auto first_row = load<Tile<__half, 1, COLUMNS>>(View(halves, COLUMNS));
  store(View(mixed, ROWS, COLUMNS), convert<Accumulator<ROWS, COLUMNS>>(first_row + values * factors));
  store(View(flipped, COLUMNS, ROWS), transpose(values));
  store(View(corner, ROWS / 2, COLUMNS / 2), part<ROWS / 2, COLUMNS / 2>(values, ROWS / 2, COLUMNS / 2));
  store(View(across, ROWS, COLUMNS), row_cumsum(values));
  store(View(down, ROWS, COLUMNS), column_cumsum(values));
}

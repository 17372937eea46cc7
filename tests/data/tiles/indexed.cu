#include <warptune/tile.cuh>

using namespace warptune::tile;

__global__ void indexed(const float* table, const int* indices, float* gathered, float* scattered,
                        float* sums, float* extremes, int64_t* tickets) {
  using Values = Tile<float, 8, 24>;
  const View source(table, 10, 24);
  const auto rows = load<Tile<int, 8, 1>>(View(indices, 8, 1));
  const auto columns = column_indices<Values>();
  const auto values = gather_rows<Values>(source, rows);
  store(View(gathered, 8, 24), values + 10 * gather(source, rows, 23 - columns, 5));
  scatter(View(scattered, 10, 24), rows, columns, values);
  atomic_add(View(sums, 10, 24), rows, columns, values);
  atomic_max(View(extremes, 2, 24), 0, columns, values);
  atomic_min(View(extremes, 2, 24), 1, columns, values);
  // Each row draws one of the tickets 0 to 7, which all threads that hold the row must learn.
  const auto drawn = atomic_add(View(tickets, 1), 0, 0, full<Values::Column::Of<int64_t>>(1));
  atomic_add(View(tickets + 1, 24), column_sum(drawn + 0 * columns));
}

__global__ void paged(const __half* pool, const int* table, __half* out) {
  __shared__ SharedTile<__half, 16, 64> tile;
  const Paged rows(View(pool, 4, 64), 4 * 64, 3, table, 14);
  for (int first = 0; first < 16; first += 8) copy_async(part<8, 64>(tile, first, 0), rows.from(first, 0));
  commit_copies();
  wait_for_copies();
  store(View(out, 16, 64), load<Tile<__half, 16, 64>>(tile));
}

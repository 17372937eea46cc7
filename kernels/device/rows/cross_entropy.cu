// loss = log(the sum of exp(x) over the row) - x[label]. Nothing of a row has to be kept, so each thread sums
// up its part chunk by chunk, and the threads meet only at the end. The blocks of a CLUSTER take the chunks
// in turn.

#include <warptune/tile.cuh>

#include "access.cuh"
#include "exchange.cuh"
#include "exponentials.cuh"

using Values = tl::Tile<TYPE, ROWS, CHUNK, tl::Striped<ROWS, CHUNK, RowAccess::run>>;
using Summaries = Values::Column::Of<Exponentials>;
using WarpSummary = tl::Tile<Exponentials, 1, 1, tl::Layout<tl::Warp, 1, 1, 32, 1>>;

__global__ void __launch_bounds__(32 * NUM_WARPS)
    cross_entropy(const TYPE* x, const int64_t* labels, float* loss, int64_t rows, int64_t width,
                  int64_t ignore_index, int64_t x_stride) {
  tl::follow_last_kernel();
  constexpr Exponentials nothing{-INFINITY, 0};
  static_assert(ROWS == 1 || CLUSTER == 1);
  __shared__ Exchange<WarpSummary> exchange;
  if constexpr (ROWS == 1) exchange.open();
  const unsigned rank = blockIdx.x % CLUSTER;
  const int64_t first = RowAccess::first_row(blockIdx.x / CLUSTER, ROWS);
  const auto own = RowAccess::rows_from(tl::View(x, rows, width, x_stride), first);
  const RowAccess access(own);
  const auto label =
      tl::load<Values::Column::Of<int64_t>>(RowAccess::rows_from(tl::View(labels, rows, 1), first), -1);

  auto parts = tl::full<Summaries>(nothing);
#pragma unroll 1
  for (int64_t column = int64_t{rank} * CHUNK; column < width; column += int64_t{CLUSTER} * CHUNK) {
    const auto values = access.load<Values, true, tl::streaming>(own, column, -INFINITY);
    parts = tl::map(Merge(), parts, own_exponentials(values));
  }
  // Only now, when the caches are likely to have it.
  const auto chosen = tl::map(
      [&](int row, int64_t index) { return index >= 0 && index < width ? float(own.line(row)[index]) : NAN; },
      tl::row_indices<Values>(), label);
  if constexpr (ROWS == 1) {
    const WarpSummary of_warp = tl::finish_rows(tl::full<WarpSummary>(parts.own(0, 0)), Merge());
    parts = tl::full<Summaries>(
        exchange.swap(of_warp, (rank * NUM_WARPS) + tl::Block::warp(), nothing).own(0, 0));
  } else {
    parts = tl::finish_rows(parts, Merge());
  }
  if (rank != 0) return;
  const auto losses = tl::map(
      [](Exponentials all, float value) { return all.largest - value + logf(all.sum); }, parts, chosen);
  tl::store(RowAccess::rows_from(tl::View(loss, rows, 1), first),
            tl::where(label == ignore_index, 0.0F, losses));
}

#pragma once

// A block holds ROWS rows in its registers, and does so TURNS times.

template <class Operation>
__device__ __forceinline__ void run_rows(tl::View<const TYPE> x, const Operation& operation) {
  static_assert(TURNS == 1 || RowAccess::run == RUN, "rotated rows differ in their heads from turn to turn");
  int64_t row = RowAccess::first_row(blockIdx.x, ROWS * TURNS);
  const RowAccess access(RowAccess::rows_from(operation.y, row));
  const auto load = [&](int64_t first) {
    return access.load<Values, is_alike>(RowAccess::rows_from(x, first), 0, Operation::padding);
  };
  Values next = load(row);
  // For several turns, they stay in registers. For one, they are loaded when registers are free again.
  Parameters parameters{};
  if (TURNS > 1) parameters = load_parameters(operation, access, 0);
#pragma unroll 1
  for (int turn = 0; turn < TURNS && row < x.rows; ++turn, row += ROWS) {
    Values values = next;
    if (turn + 1 < TURNS) next = load(row + ROWS);
    const auto summary = Operation::summarise(values, static_cast<int>(x.columns));
    if (TURNS == 1) parameters = load_parameters(operation, access, 0);
    // Widening the values again takes fewer registers than keeping them wide.
    tl::pin(values);
    pin<Operation>(parameters);
    access.store(RowAccess::rows_from(operation.y, row), 0, operation.result(values, summary, parameters));
  }
}

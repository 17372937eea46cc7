#pragma once

// A block holds ROWS rows in its registers, and does so TURNS times.

template <class Operation>
__device__ __forceinline__ void run_rows(tl::View<const TYPE> x, const Operation& operation) {
  int64_t row = int64_t{blockIdx.x} * ROWS * TURNS;
  Values next = tl::load<Values, tl::in_whole_runs>(x.from(row, 0), Operation::padding);
  // For several turns, they stay in registers. For one, they are loaded when registers are free again.
  Parameters parameters{};
  if (TURNS > 1) parameters = load_parameters(operation, 0);
#pragma unroll 1
  for (int turn = 0; turn < TURNS && row < x.rows; ++turn, row += ROWS) {
    Values values = next;
    if (turn + 1 < TURNS)
      next = tl::load<Values, tl::in_whole_runs>(x.from(row + ROWS, 0), Operation::padding);
    const auto summary = Operation::summarise(values, static_cast<int>(x.columns));
    if (TURNS == 1) parameters = load_parameters(operation, 0);
    // Widening the values again takes fewer registers than keeping them wide.
    tl::pin(values);
    if (Operation::parameters > 0) tl::pin(parameters.weight);
    if (Operation::parameters > 1) tl::pin(parameters.bias);
    operation.write(values, summary, parameters, row, 0);
  }
}

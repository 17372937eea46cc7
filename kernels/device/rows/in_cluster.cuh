#pragma once

// Each warp of a CLUSTER of blocks holds one chunk of a row in its registers. This suits calls with few rows,
// whose time is latency: all loads, the parameters' too, start before anything is waited for.

#include "exchange.cuh"

#if ROTATE && !defined(WARPTUNE_CPU)
/// Rotated loads wait for their values one after another, so all but the first had better find them in L2.
__device__ __forceinline__ void prefetch_chunk(const TYPE* values, int64_t column, int64_t width) {
  column += tl::lane_index() * (Values::columns / 32);
  if (values != nullptr && column < width) asm volatile("prefetch.global.L2 [%0];" ::"l"(values + column));
}
#else
__device__ __forceinline__ void prefetch_chunk(const TYPE*, int64_t, int64_t) {}
#endif

template <class Operation>
__device__ __forceinline__ void run_rows(tl::View<const TYPE> x, const Operation& operation) {
  static_assert(ROWS == 1);
  __shared__ Exchange<decltype(Operation::summarise(Values{}, 0))> exchange;
  exchange.open();
  const int64_t row = blockIdx.x / CLUSTER;
  const unsigned part = (blockIdx.x % CLUSTER * NUM_WARPS) + tl::Block::warp();
  const int64_t column = int64_t{part} * Values::columns;
  if constexpr (Operation::parameters > 0) prefetch_chunk(operation.weight, column, x.columns);
  if constexpr (Operation::parameters > 1) prefetch_chunk(operation.bias, column, x.columns);

  const auto y = operation.y.from(row, 0);
  const RowAccess access(y);
  Values values = access.load<Values, is_alike>(x.from(row, 0), column, Operation::padding);
  if constexpr (requires { typename Operation::Partial; }) {
    const auto partial = Operation::begin(values);
    access.store(y, column,
                 Operation::finish(partial, exchange.swap(partial.summary, part, Operation::nothing())));
  } else {
    Parameters parameters = load_parameters(operation, access, column);
    const auto columns = static_cast<int>(max(min(x.columns - column, int64_t{Values::columns}), int64_t{0}));
    const auto summary = exchange.swap(Operation::summarise(values, columns), part, Operation::nothing());
    tl::pin(values);
    pin<Operation>(parameters);
    access.store(y, column, operation.result(values, summary, parameters));
  }
}

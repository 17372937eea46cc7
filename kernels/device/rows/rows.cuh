#pragma once

// The frame of the row kernels that write rows. An operation says how to sum up a part of a row, how to merge
// two summaries, and what to write. The frame gives it the summary of the whole row.

#include <warptune/tile.cuh>

#include "access.cuh"

#if ROTATE
/// Whether x is misaligned as y is.
constexpr bool is_alike = ALIKE;
#else
constexpr bool is_alike = true;
#endif

#if ONE_TURN
/// A warp's even share of the row, which is at most CHUNK.
using Values =
    tl::Tile<TYPE, 1, tl::cdiv(WIDTH, CLUSTER * NUM_WARPS * 32 * RowAccess::run) * 32 * RowAccess::run,
             tl::Layout<tl::Warp, RowAccess::run, 1, 32, 1>>;
#elif defined(CHUNK)
/// What a warp has at one time. Each thread holds the same columns of all rows, and so loads a weight once.
using Values = tl::Tile<TYPE, ROWS, CHUNK, tl::Layout<tl::Warp, RowAccess::run, 1, 32, 1>>;
#else
using Values = tl::Tile<TYPE, ROWS, WIDTH, tl::Striped<ROWS, WIDTH, RowAccess::run>>;
#endif

/// For each multiprocessor, or 0 for any number. Unbounded, the assembler spends so many registers on a row's
/// edge that fewer blocks fit than shared memory allows. The bound is set where it causes no spills.
template <class Operation>
constexpr int least_blocks() {
#if ROTATE && ALIKE && KEEPS && !ONE_TURN
  if (NUM_WARPS == 8 && sizeof(TYPE) == 2 && Operation::parameters * ROWS * CHUNK <= 1024) return 3;
#endif
  return 0;
}

/// An operation has none, the first, or both.
struct Parameters {
  Values::Row weight;
  Values::Row bias;
};

/// One that is null changes nothing.
template <class Operation>
__device__ __forceinline__ Parameters load_parameters(const Operation& operation, const RowAccess& access,
                                                      int64_t column) {
  const auto load = [&](const TYPE* values, float neutral) {
    return access.load<Values::Row, false>(tl::View(values, values != nullptr ? operation.y.columns : 0),
                                           column, neutral);
  };
  Parameters result{};
  if constexpr (Operation::parameters > 0) result.weight = load(operation.weight, 1);
  if constexpr (Operation::parameters > 1) result.bias = load(operation.bias, 0);
  return result;
}

/// Keeps them narrow until here, since widening them earlier would take twice the registers.
template <class Operation>
__device__ __forceinline__ void pin(Parameters& parameters) {
  if (Operation::parameters > 0) tl::pin(parameters.weight);
  if (Operation::parameters > 1) tl::pin(parameters.bias);
}

#if ONE_TURN
#include "in_cluster.cuh"
#elif defined(CHUNK)
#include "in_chunks.cuh"
#else
#include "in_registers.cuh"
#endif

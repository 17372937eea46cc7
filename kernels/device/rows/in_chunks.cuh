#pragma once

// The warps of a CLUSTER of blocks take the chunks of ROWS rows in turn. Each sums up its own, all swap their
// summaries, and each writes its own. If KEEPS is set, the chunks wait in shared memory and are read only
// once.

#if __CUDA_ARCH__ >= 900
#include <warptune/hopper.cuh>
#endif

#include "exchange.cuh"

/// A warp's chunks.
class Chunks {
 public:
  __device__ Chunks(tl::View<const TYPE> rows, RowAccess access)
      : rows_(rows), access_(access), warp_(tl::warp_index()) {}

  [[nodiscard]] __device__ unsigned part() const { return (blockIdx.x % CLUSTER * NUM_WARPS) + warp_; }
  [[nodiscard]] __device__ int64_t column(int turn) const {
    return ((int64_t{turn} * all_warps) + part()) * CHUNK;
  }
  [[nodiscard]] __device__ bool has(int turn) const { return column(turn) < rows_.columns; }
  [[nodiscard]] __device__ int columns(int turn) const {
    return static_cast<int>(min(rows_.columns - column(turn), int64_t{CHUNK}));
  }

  [[nodiscard]] __device__ tl::View<TYPE> kept(int turn) const {
    return {&tl::shared_memory<TYPE>() + (((turn * NUM_WARPS) + warp_) * ROWS * CHUNK), rows_.rows,
            columns(turn), CHUNK};
  }

  /// Brings all of them to shared memory at once, if TMA can.
  [[nodiscard]] __device__ __forceinline__ bool fetch([[maybe_unused]] float padding) const {
#if __CUDA_ARCH__ >= 900
    if constexpr (KEEPS && is_alike && RowAccess::run * sizeof(TYPE) == 16) {
      __shared__ tl::Barrier barriers[NUM_WARPS];
      tl::Barrier& landed = barriers[warp_];
      if (tl::is_elected()) {
        landed.init(1);
        tl::publish_barriers();
        unsigned all_bytes = 0;
        const auto body = access_.body(rows_);
        for (int turn = 0; column(turn) < body.columns; ++turn) {
          const unsigned bytes =
              static_cast<int>(min(body.columns - column(turn), int64_t{CHUNK})) * sizeof(TYPE);
          for (int row = 0; row < ROWS && row < rows_.rows; ++row, all_bytes += bytes)
            tl::tma_load(kept(turn).from(row, 0).data, body.from(row, column(turn)).data, bytes, landed);
        }
        landed.arrive_expecting(all_bytes);
      }
      __syncwarp();
#if ROTATE
#pragma unroll 1
      for (int turn = 0; has(turn); ++turn)
        access_.copy_edge<Values>(kept(turn), rows_, column(turn), padding);
#endif
      landed.wait(0);
      return true;
    }
#endif
    return false;
  }

 private:
  tl::View<const TYPE> rows_;
  RowAccess access_;
  unsigned warp_;
};

/// Brings a chunk of the weight and the bias to L1, where rotated rows have no registers to load them early.
template <class Operation>
__device__ __forceinline__ void prefetch_parameters([[maybe_unused]] const Operation& operation,
                                                    [[maybe_unused]] int64_t column) {
#if ROTATE && !defined(WARPTUNE_CPU)
  const int64_t own = column + (tl::lane_index() * (CHUNK / 32));
  const auto prefetch = [&](const TYPE* values) {
    if (values != nullptr && own < operation.y.columns)
      asm volatile("prefetch.global.L1 [%0];" ::"l"(values + own));
  };
  if constexpr (Operation::parameters > 0) prefetch(operation.weight);
  if constexpr (Operation::parameters > 1) prefetch(operation.bias);
#endif
}

template <class Operation>
__device__ __forceinline__ void run_rows(tl::View<const TYPE> x, const Operation& operation) {
  using Summaries = decltype(Operation::summarise(Values{}, 0));
  __shared__ Exchange<Summaries> exchange;
  exchange.open();
  const int64_t row = RowAccess::first_row(blockIdx.x / CLUSTER, ROWS);
  const auto own = RowAccess::rows_from(x, row);
  const auto y = RowAccess::rows_from(operation.y, row);
  const RowAccess access(y);
  const Chunks chunks(own, access);
  const auto load = [&](int turn, bool is_kept) {
    return is_kept ? tl::load<Values, tl::in_whole_runs>(chunks.kept(turn), Operation::padding)
                   : access.load<Values, is_alike>(own, chunks.column(turn), Operation::padding);
  };

  const bool is_fetched = chunks.fetch(Operation::padding);
  Summaries summaries = tl::full<Summaries>(Operation::nothing());
#pragma unroll 1
  for (int turn = 0; chunks.has(turn); ++turn) {
    const Values values = load(turn, is_fetched);
    if (KEEPS && !is_fetched) tl::store<tl::in_whole_runs>(chunks.kept(turn), values);
    summaries = tl::map(Merge(), summaries, Operation::summarise(values, chunks.columns(turn)));
  }
  prefetch_parameters(operation, chunks.column(0));
  summaries = exchange.swap(summaries, chunks.part(), Operation::nothing());
#pragma unroll 1
  for (int turn = 0; chunks.has(turn); ++turn) {
    prefetch_parameters(operation, chunks.column(turn + 1));
    const Parameters parameters = load_parameters(operation, access, chunks.column(turn));
    access.store(y, chunks.column(turn), operation.result(load(turn, KEEPS), summaries, parameters));
  }
}

#pragma once

// The inner loop of the FP8 products on Hopper. The tensor cores sum 128 terms at a time, and each such sum
// is scaled and added in fp32. While one warp group does that, the others have the tensor cores.

#include <cuda_fp8.h>
#include <warptune/hopper.cuh>

namespace tl = warptune::tile;

/// A warp group's 64 rows of a full stage, and the `Columns` lines that they meet. Those have the same scale
/// in runs of `Run`.
template <int Columns, int Run>
class ScaledStep {
  /// The columns of one unscaled sum, which has registers beside the tile's.
  static constexpr int width = Columns > 192 ? Columns / 2 : Columns;
  static_assert(width == Columns || width % Run == 0,
                "a half of this tile would split a run of equal scales");

  template <int Count>
  using Lines = tl::SharedPart<__nv_fp8_e4m3, Count, 128, 128, Count * 128, false>;

 public:
  using Sums = tl::Accumulator<64, Columns, tl::WarpGroup>;
  using Partial = tl::Accumulator<64, width, tl::WarpGroup>;
  static constexpr int pieces = Columns / width;

  /// Both operands lie as in a SharedTile. `of_runs(run)` gives a run's scale.
  template <class OfRuns>
  __device__ __forceinline__ ScaledStep(unsigned char* rows, unsigned char* lines, const float* of_rows,
                                        OfRuns of_runs)
      : rows_{rows}, lines_{lines} {
#pragma unroll
    for (int down = 0; down < 2; ++down) {
#pragma unroll
      for (int run = 0; run < Columns / Run; ++run)
        factors_[down][run] = of_rows[Sums::row(down)] * of_runs(run);
    }
  }

  __device__ __forceinline__ void start(Partial& partial, int piece) const {
    tl::dot_async(partial, rows_, tl::transpose(tl::part<width, 128>(lines_, piece * width, 0)), false);
  }

  __device__ __forceinline__ void add(Sums& sums, const Partial& partial, int piece) const {
#pragma unroll
    for (int index = 0; index < 2 * Partial::own_columns; ++index) {
      const int across = (piece * Partial::own_columns) + (index / 2);
      sums.values[index % 2][across] +=
          partial.values[index % 2][index / 2] * factors_[index % 2][4 * across / Run];
    }
    tl::pin(sums);
  }

 private:
  Lines<64> rows_;
  Lines<Columns> lines_;
  float factors_[2][Columns / Run];
};

/// Goes through `steps` stages, one or more. `take()` waits for the next, and gives its ScaledStep.
///
/// The tensor cores idle unless a group's next product follows its last one closely, so nearly all but `add`
/// is done while a product runs. `turns` keeps the groups from adding at the same time.
template <class Sums, int Groups, class Take, class Release>
__device__ __forceinline__ void add_scaled_steps(int steps, Sums& sums, const tl::Turns<Groups>& turns,
                                                 Take take, Release release) {
  using Step = decltype(take());
  // A late release shortens the gap between products, but delays the next load. It pays only in this case.
  constexpr bool releases_late = Groups > 1 && Step::pieces > 1;
  typename Step::Partial partial;
  const auto start = [&](const Step& step, int piece) {
    turns.wait();
    step.start(partial, piece);
    turns.pass();
  };
  const auto reach_last_piece = [&](const Step& step) {
#pragma unroll
    for (int piece = 1; piece < Step::pieces; ++piece) {
      tl::wait_for_dots(partial);
      step.add(sums, partial, piece - 1);
      start(step, piece);
    }
  };
  Step step = take();
  start(step, 0);
#pragma unroll 1
  for (; steps > 1; --steps) {
    reach_last_piece(step);
    const Step next = take();
    tl::wait_for_dots(partial);
    if (!releases_late) release();
    step.add(sums, partial, Step::pieces - 1);
    start(next, 0);
    if (releases_late) release();
    step = next;
  }
  reach_last_piece(step);
  tl::wait_for_dots(partial);
  release();
  step.add(sums, partial, Step::pieces - 1);
}

#pragma once

// The inner loop of the FP8 products on Hopper. The tensor cores sum 128 terms at a time, and each such sum
// is scaled and added in fp32. While one warp group does that, the others have the tensor cores.

#include <warptune/hopper.cuh>

namespace tl = warptune::tile;

/// Goes through `steps` stages, one or more, with `Pieces` products in each. `take()` waits for the next, and
/// gives a step with `start(partial, piece)` and `add(sums, partial, piece)`.
///
/// The tensor cores idle unless a group's next product follows its last one closely, so nearly all but `add`
/// is done while a product runs. `turns` keeps the groups from adding at the same time.
template <class Partial, int Pieces, class Sums, int Groups, class Take, class Release>
__device__ __forceinline__ void add_scaled_steps(int steps, Sums& sums, const tl::Turns<Groups>& turns,
                                                 Take take, Release release) {
  // A late release shortens the gap between products, but delays the next load. It pays only in this case.
  constexpr bool releases_late = Groups > 1 && Pieces > 1;
  Partial partial;
  const auto start = [&](const auto& step, int piece) {
    turns.wait();
    step.start(partial, piece);
    turns.pass();
  };
  const auto reach_last_piece = [&](const auto& step) {
#pragma unroll
    for (int piece = 1; piece < Pieces; ++piece) {
      tl::wait_for_dots(partial);
      step.add(sums, partial, piece - 1);
      start(step, piece);
    }
  };
  auto step = take();
  start(step, 0);
#pragma unroll 1
  for (; steps > 1; --steps) {
    reach_last_piece(step);
    const auto next = take();
    tl::wait_for_dots(partial);
    if (!releases_late) release();
    step.add(sums, partial, Pieces - 1);
    start(next, 0);
    if (releases_late) release();
    step = next;
  }
  reach_last_piece(step);
  tl::wait_for_dots(partial);
  release();
  step.add(sums, partial, Pieces - 1);
}

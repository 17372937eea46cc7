#pragma once

// A full tile of FP8, with its rows as the left operand, 64 for each warp group. A thread then needs two
// rows' scales, where it would otherwise read one for every other sum.

#include "../gemm_fp8/scaled_steps.cuh"
#include "hopper_producer.cuh"

template <class Form>
__device__ __forceinline__ void make_upright(const Problem& problem, const Tile& tile, int top,
                                             typename Memory<Form>::Stages::Reader& stages,
                                             typename Memory<Form>::Outbox& outbox) {
  constexpr int slabs = Form::teams * Form::slabs;
  using Step = ScaledStep<64 * slabs, 64>;
  using Sums = tl::Accumulator<64, 64, tl::WarpGroup>;
  typename Step::Sums whole{};
  // Turns made these tiles slower.
  const tl::Turns<1> no_turns(0);
  add_scaled_steps(
      uniform(tile.steps), whole, no_turns,
      [&] {
        const Stage<Form>& stage = stages.next();
        if (!Form::maps_rows) tl::publish_writes();
        return Step(tl::part<64, 128>(stage.rows, top, 0).origin, stage.slabs[0].bytes,
                    stage.scales.rows + top, [&](int slab) { return stage.scales.slabs[slab]; });
      },
      [&] { Memory<Form>::release(stages); });
  // Teams that start a tile together fall into a rhythm in which one adds while the other multiplies. From
  // further apart, they keep to one that is 7% slower.
  tl::sync_groups<Form::teams>();
  Sums sums[slabs];
#pragma unroll
  for (int slab = 0; slab < slabs; ++slab) sums[slab] = tl::part<64, 64>(whole, 0, 64 * slab);
  const int row = top + (place_in_group() / 32 * 16) + (place_in_group() % 16);
  TYPE* const out = problem.row_of_c(row < tile.rows ? problem.target_of(tile.first_row + row) : -1);
  if (problem.bias != nullptr) {
#pragma unroll
    for (int slab = 0; slab < slabs; ++slab) {
      const int line = Form::line_of(problem, tile, slab);
      sums[slab] += tl::map([&](int column) { return problem.bias_of(tile.group, line + column); },
                            tl::column_indices<Sums>());
    }
  }
#pragma unroll
  for (int slab = 0; slab < slabs; slab += Form::parts) {
    const int column = Form::column_of(tile, slab);
    outbox.send_rows(out != nullptr ? out + column : nullptr, Form::columns(problem) - column,
                     tl::map([](float first, float last) { return Form::finish(first, last); }, sums[slab],
                             sums[slab + Form::parts - 1]));
  }
}

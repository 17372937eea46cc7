#pragma once

// A full tile of FP8, with its rows as the left operand, 64 for each warp group. A thread then needs two
// rows' scales, where it would otherwise read one for every other sum.

#include "../gemm_fp8/scaled_steps.cuh"
#include "hopper_producer.cuh"

template <class Form>
struct ScaledStage {
  static constexpr int slabs = Form::teams * Form::slabs;
  using Partial = tl::Accumulator<64, 128, tl::WarpGroup>;
  using Sums = tl::Accumulator<64, 64, tl::WarpGroup>;

  const Stage<Form>* stage;
  int top;
  float factors[slabs][2];

  __device__ __forceinline__ static ScaledStage of(const Stage<Form>& full, int top) {
    if (!Form::maps_rows) tl::publish_writes();
    ScaledStage step{.stage = &full, .top = top, .factors = {}};
#pragma unroll
    for (int index = 0; index < 2 * slabs; ++index)
      step.factors[index / 2][index % 2] =
          full.scales.rows[top + Partial::row(index % 2)] * full.scales.slabs[index / 2];
    return step;
  }

  /// Two slabs lie as one tile of 128 lines would.
  __device__ __forceinline__ void start(Partial& partial, int piece) const {
    using Lines = tl::SharedPart<typename Stage<Form>::Input, 128, 128, 128, 128 * 128, false>;
    tl::dot_async(partial, tl::part<64, 128>(stage->rows, top, 0),
                  tl::transpose(Lines{stage->slabs[2 * piece].bytes}), false);
  }

  __device__ __forceinline__ void add(Sums (&sums)[slabs], const Partial& partial, int piece) const {
    Partial::for_each_own([&](int down, int across) {
      const int slab = (2 * piece) + (across / Sums::own_columns);
      sums[slab].values[down][across % Sums::own_columns] += partial.own(down, across) * factors[slab][down];
    });
    tl::pin(sums[2 * piece]);
    tl::pin(sums[(2 * piece) + 1]);
  }
};

template <class Form>
__device__ __forceinline__ void make_upright(const Problem& problem, const Tile& tile, int top,
                                             typename Memory<Form>::Stages::Reader& stages,
                                             typename Memory<Form>::Outbox& outbox) {
  using Step = ScaledStage<Form>;
  using Sums = typename Step::Sums;
  Sums sums[Step::slabs]{};
  // Turns made these tiles slower.
  const tl::Turns<1> no_turns(0);
  add_scaled_steps<typename Step::Partial, Step::slabs / 2>(
      uniform(tile.steps), sums, no_turns, [&] { return Step::of(stages.next(), top); },
      [&] { Memory<Form>::release(stages); });
  const int row = top + (place_in_group() / 32 * 16) + (place_in_group() % 16);
  TYPE* const out = problem.row_of_c(row < tile.rows ? problem.target_of(tile.first_row + row) : -1);
  if (problem.bias != nullptr) {
#pragma unroll
    for (int slab = 0; slab < Step::slabs; ++slab) {
      const int line = Form::line_of(problem, tile, slab);
      sums[slab] += tl::map([&](int column) { return problem.bias_of(tile.group, line + column); },
                            tl::column_indices<Sums>());
    }
  }
#pragma unroll
  for (int slab = 0; slab < Step::slabs; slab += Form::parts) {
    const int column = Form::column_of(tile, slab);
    outbox.send_rows(out != nullptr ? out + column : nullptr, Form::columns(problem) - column,
                     tl::map([](float first, float last) { return Form::finish(first, last); }, sums[slab],
                             sums[slab + Form::parts - 1]));
  }
}

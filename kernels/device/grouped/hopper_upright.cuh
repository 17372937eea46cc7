#pragma once

// A full tile of FP8, with its rows as the left operand, 64 for each warp group. A thread then needs two
// rows' scales, where it would otherwise read one for every other sum.

#include "hopper_producer.cuh"

template <class Form>
struct ScaledStage {
  static constexpr int slabs = Form::teams * Form::slabs;
  using Partial = tl::Accumulator<64, 128, tl::WarpGroup>;

  const Stage<Form>* stage;
  float factors[slabs][2];

  __device__ __forceinline__ static ScaledStage of(const Stage<Form>& full, int top) {
    if (!Form::maps_rows) tl::publish_writes();
    ScaledStage step{.stage = &full, .factors = {}};
#pragma unroll
    for (int index = 0; index < 2 * slabs; ++index)
      step.factors[index / 2][index % 2] =
          full.scales.rows[top + Partial::row(index % 2)] * full.scales.slabs[index / 2];
    return step;
  }

  /// Two slabs lie as one tile of 128 lines would.
  __device__ __forceinline__ void start(Partial& partial, int top, int first_slab) const {
    using Lines = tl::SharedPart<typename Stage<Form>::Input, 128, 128, 128, 128 * 128, false>;
    tl::dot_async(partial, tl::part<64, 128>(stage->rows, top, 0),
                  tl::transpose(Lines{stage->slabs[first_slab].bytes}), false);
  }
};

template <class Form>
__device__ __forceinline__ void make_upright(const Problem& problem, const Tile& tile, int top,
                                             typename Memory<Form>::Stages::Reader& stages,
                                             typename Memory<Form>::Outbox& outbox) {
  using Step = ScaledStage<Form>;
  using Sums = tl::Accumulator<64, 64, tl::WarpGroup>;
  Sums sums[Step::slabs]{};
  Step next = Step::of(stages.next(), top);
#pragma unroll 1
  for (int left = uniform(tile.steps); left > 0; --left) {
    const Step step = next;
#pragma unroll
    for (int first = 0; first < Step::slabs; first += 2) {
      const bool is_last = first + 2 == Step::slabs;
      typename Step::Partial partial;
      step.start(partial, top, first);
      // The time between a group's products has to be short.
      if (is_last && left > 1) next = Step::of(stages.next(), top);
      tl::wait_for_dots(partial);
      if (is_last) Memory<Form>::release(stages);
      Step::Partial::for_each_own([&](int down, int across) {
        const int slab = first + (across / Sums::own_columns);
        sums[slab].values[down][across % Sums::own_columns] +=
            partial.own(down, across) * step.factors[slab][down];
      });
      tl::pin(sums[first]);
      tl::pin(sums[first + 1]);
    }
  }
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

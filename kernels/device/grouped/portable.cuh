#pragma once

// A product of groups on any device. A block of four warps makes one tile.

#include "output.cuh"
#include "schedule.cuh"
#include "stage.cuh"

template <class Form>
__device__ __forceinline__ void multiply_groups(const Problem& problem, const typename Form::Weights& weights,
                                                unsigned* /*queue*/) {
  static_assert(Form::teams == 1);
  tl::follow_last_kernel();
  const Tile tile = Schedule<Form>(problem).find(blockIdx.x);
  if (tile.rows == 0) return;
  constexpr int stages = 3 * sizeof(Stage<Form>) <= tl::max_shared_bytes ? 3 : 2;
  const RowLoader<Form> rows(problem, weights, tile);
  using Sums = tl::Accumulator<64, Form::height>;
  Sums sums[Form::slabs]{};
  tl::pipeline(
      tl::shared_memory<Stage<Form>[stages]>(), tile.steps,
      [&](Stage<Form>& stage, int step) {
#pragma unroll
        for (int slab = 0; slab < Form::slabs; ++slab)
          weights.copy(stage.slabs[slab], problem, tile, Form::line_of(problem, tile, slab),
                       tile.first_step + step);
        rows.copy(stage, tile.first_step + step);
      },
      [&](const Stage<Form>& stage, int) {
        Form::Weights::multiply(sums, stage, 0);
#pragma unroll
        for (Sums& each : sums) tl::wait_for_dots(each);
      });

  float biases[Form::slabs][2];
  load_biases<Form, Sums>(biases, problem, tile, 0);
  if constexpr (Form::split > 1) {
    store_slice<Form>(sums, biases, problem, tile, 0);
  } else {
#pragma unroll
    for (int slab = 0; slab < Form::slabs; slab += Form::parts) {
      const Sums values = finished<Form, Sums>(sums, biases, slab, 0);
      Sums::for_each_own([&](int down, int across) {
        const int column = Form::column_of(tile, slab) + Sums::row(down);
        if (Sums::column(across) >= tile.rows || column >= Form::columns(problem)) return;
        if (TYPE* const out = problem.row_of_c(problem.target_of(tile.first_row + Sums::column(across))))
          out[column] = TYPE(values.own(down, across));
      });
    }
  }
}

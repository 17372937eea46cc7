#pragma once

#include <cuda_fp8.h>

#include "plain_weights.cuh"

/// A row has a scale for each 128 values, and the weights one for each block of 128 x 128.
struct Fp8Weights : MatrixWeights<__nv_fp8_e4m3> {
  static constexpr int pending = 0;

  const float* a_scales;
  const float* b_scales;
  /// a's scales as `grouped_transpose_scales` leaves them, for tall tiles on Hopper.
  const float* transposed;

  template <class Form>
  struct alignas(16) Scales {
    float rows[Form::height];
    float slabs[Form::teams * Form::slabs];
  };

  template <class Form>
  class ScaleLoader {
    static constexpr int turns = tl::cdiv(Form::height, Form::copiers);
    static constexpr bool is_transposed = HOPPER && Form::height >= 128;

   public:
    __device__ __forceinline__ ScaleLoader(const Problem& problem, const Fp8Weights& weights,
                                           const Tile& tile)
        : weights_(weights), rows_(problem.M) {
      const int steps = tl::cdiv(problem.K, depth);
      const int line = min(Form::line_of(problem, tile, place_among_copiers<Form>()), problem.N - 1);
      of_slab_ = ((tile.group * tl::cdiv(problem.N, 128)) + (line / 128)) * steps;
#pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        const int row = (Form::copiers * turn) + place_among_copiers<Form>();
        const int own = tile.first_row + row;
        of_rows_[turn] = row >= tile.rows ? -1 : (is_transposed ? own : problem.source_of(own) * steps);
      }
    }

    __device__ __forceinline__ void copy(Scales<Form>& scales, int step) const {
      const float* const first =
          is_transposed ? weights_.transposed + (step * rows_) : weights_.a_scales + step;
#pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        if (const int row = (Form::copiers * turn) + place_among_copiers<Form>(); row < Form::height)
          tl::detail::copy_piece<4>(&scales.rows[row], first + of_rows_[turn], of_rows_[turn] >= 0 ? 4 : 0);
      }
      if (place_among_copiers<Form>() < Form::teams * Form::slabs)
        tl::detail::copy_piece<4>(&scales.slabs[place_among_copiers<Form>()],
                                  weights_.b_scales + (of_slab_ + step), 4);
    }

   private:
    const Fp8Weights& weights_;
    int rows_;
    int of_slab_;
    int of_rows_[turns];
  };

  /// The tensor cores sum 128 terms, and each such sum is scaled and added in fp32.
  template <class Form, class Sums>
  __device__ __forceinline__ static void multiply(Sums (&sums)[Form::slabs], const Stage<Form>& stage,
                                                  int first_slab) {
    constexpr int width = Sums::columns > 128 ? Sums::columns / 2 : Sums::columns;
    using Partial = tl::Accumulator<64, width, typename Sums::layout::team>;
#pragma unroll
    for (int piece = 0; piece < Form::slabs * Sums::columns / width; ++piece) {
      const int slab = piece % Form::slabs;
      const int first = piece / Form::slabs * width;
      Partial partial;
      tl::dot_async(partial, stage.slabs[first_slab + slab], stage.template operand<width>(first), false);
      const float of_slab = stage.scales.slabs[first_slab + slab];
      tl::wait_for_dots(partial);
      const auto factors = Partial::Row::from_own(
          [&](int, int across) { return of_slab * stage.scales.rows[first + Partial::column(across)]; });
      Partial::for_each_own([&](int down, int across) {
        sums[slab].values[down][(first / 4) + across] += partial.own(down, across) * factors.own(0, across);
      });
      tl::pin(sums[slab]);
    }
  }
};

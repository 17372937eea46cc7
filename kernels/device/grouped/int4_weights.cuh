#pragma once

// Weights of 4 bits, as reorder_int4 leaves them: for each 64 lines and 64 of the depth, 16 bytes for each of
// 128 threads. A thread's 32 values are those that it gives the tensor cores, so it widens them in registers.

#include "int4_values.cuh"
#include "stage.cuh"

/// Scales and zeros are stored groups x scale rows x N.
template <int Depth, int ScaleDepth, class Scale, bool HasZeros, tl::Access How>
struct Int4Weights {
  using Input = TYPE;
  static constexpr int depth = Depth;
  static constexpr int pending = 0;
  static constexpr int scale_rows = tl::cdiv(Depth, ScaleDepth);

  const int* values;
  const Scale* scales;
  const uint8_t* zeros;

  struct Slab {
    uint4 words[Depth / 64][128];
  };

  /// A slab past the last line is read as the last.
  [[nodiscard]] __device__ __forceinline__ const uint4* words_of(const Problem& problem, const Tile& tile,
                                                                 int line, int step) const {
    const int64_t slab = (int64_t{tile.group} * (problem.N / 64)) + (min(line, problem.N - 64) / 64);
    return reinterpret_cast<const uint4*>(values) + (2 * ((slab * problem.K) + (step * Depth)));
  }

#if HOPPER
  __device__ __forceinline__ void load(Slab& slab, const Problem& problem, const Tile& tile, int line,
                                       int step, tl::Barrier& full) const {
    tl::tma_load(&slab, words_of(problem, tile, line, step), sizeof slab, full, How);
  }
#else
  __device__
  __forceinline__ void copy(Slab& slab, const Problem& problem, const Tile& tile, int line, int step) const {
#pragma unroll
    for (int chunk = 0; chunk < Depth / 64; ++chunk)
      tl::detail::copy_piece<16>(&slab.words[chunk][threadIdx.x],
                                 words_of(problem, tile, line, step) + (128 * chunk) + threadIdx.x, 16);
  }
#endif

  template <class Form>
  struct alignas(16) Scales {
    Scale factors[scale_rows][Form::teams * Form::slabs][64];
    uint8_t zeros[HasZeros ? scale_rows : 1][Form::teams * Form::slabs][64];
  };

  template <class Form>
  class ScaleLoader {
   public:
    __device__ ScaleLoader(const Problem& problem, const Int4Weights& weights, const Tile& tile)
        : problem_(problem), weights_(weights), tile_(tile) {}

    __device__ __forceinline__ void copy(Scales<Form>& scales, int step) const {
      const int first_row = (tile_.group * (problem_.K / ScaleDepth)) + (step * Depth / ScaleDepth);
      copy_rows(scales.factors, weights_.scales, first_row);
      if (HasZeros) copy_rows(scales.zeros, weights_.zeros, first_row);
    }

   private:
    template <class Element, int Rows, int Slabs>
    __device__ __forceinline__ void copy_rows(Element (&to)[Rows][Slabs][64], const Element* from,
                                              int first_row) const {
      constexpr int run = 16 / sizeof(Element);
#pragma unroll
      for (int first = 0; first < Rows * Slabs * 64; first += Form::copiers * run) {
        const unsigned place = first + (place_among_copiers<Form>() * run);
        if (place >= Rows * Slabs * 64) continue;
        const int line =
            min(Form::line_of(problem_, tile_, static_cast<int>(place / 64 % Slabs)), problem_.N - 64);
        tl::detail::copy_piece<16>(
            &to[place / 64 / Slabs][place / 64 % Slabs][place % 64],
            from + ((int64_t{first_row} + (place / 64 / Slabs)) * problem_.N) + line + (place % 64), 16);
      }
    }

    const Problem& problem_;
    const Int4Weights& weights_;
    const Tile& tile_;
  };

  template <class Form, class Sums>
  __device__ __forceinline__ static void multiply(Sums (&sums)[Form::slabs], const Stage<Form>& stage,
                                                  int first_slab) {
    using Wide = tl::Tile<TYPE, 64, 64, typename Sums::layout>;
    Line lines[Form::slabs][2];
    uint4 next = stage.slabs[first_slab].words[0][place_in_group()];
#pragma unroll
    for (int piece = 0; piece < Depth / 64 * Form::slabs; ++piece) {
      const int slab = piece % Form::slabs;
      const int left = piece / Form::slabs * 64;
      const uint4 words = next;
      if (piece + 1 < Depth / 64 * Form::slabs)
        next = stage.slabs[first_slab + ((piece + 1) % Form::slabs)]
                   .words[(piece + 1) / Form::slabs][place_in_group()];
      Wide wide;
#pragma unroll
      for (int index = 0; index < 16; ++index) {
        const int down = index % 2;
        if (const int k = left + (8 * (index / 2)); k % ScaleDepth == 0) {
          const int place = Sums::row(down);
          lines[slab][down] = {
              Values::factors_of(stage.scales.factors[k / ScaleDepth][first_slab + slab][place]),
              Values::zeros_of(HasZeros ? stage.scales.zeros[k / ScaleDepth][first_slab + slab][place] : 8)};
        }
        const Line& line = lines[slab][down];
        wide.values[down][index / 2] = tl::detail::from_bits<uint32_t>(
            Values::widen((&words.x)[index / 4] >> (index % 4 * 4), line.zeros) * line.factors);
      }
      tl::dot_async(sums[slab], wide, stage.template operand<Sums::columns>(0, left));
      // So that only two pieces take registers.
      tl::wait_for_dots<1>();
    }
    tl::wait_for_dots<0>();
  }

 private:
  using Values = Nibbles<Scale>;

  struct Line {
    typename Values::Pair factors;
    typename Values::Pair zeros;
  };
};

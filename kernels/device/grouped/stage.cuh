#pragma once

// One step's operands in shared memory. A format of weights gives `Input`, `depth`, `Slab`, `Scales` and
// `ScaleLoader`. It fills a slab with `copy`, or through TMA with `load`, and uses a stage in `multiply`.

#if HOPPER
#include <warptune/hopper.cuh>
#endif

#include "problem.cuh"

/// A thread's place among the 128 that copy, or in its warp group.
__device__ __forceinline__ int place_in_group() { return static_cast<int>(threadIdx.x % 128); }

template <class Form>
__device__ __forceinline__ int place_among_copiers() {
  return static_cast<int>(threadIdx.x % Form::copiers);
}

/// TMA loads this many rows at a time.
constexpr int box_rows = 32;

template <class Form>
struct Stage {
  using Weights = typename Form::Weights;
  using Input = typename Weights::Input;
  static constexpr int panel = 128 / sizeof(Input);

  using Box = tl::SharedTile<Input, box_rows, Weights::depth>;

  tl::SharedTile<Input, Form::height, Weights::depth> rows;
  typename Weights::Slab slabs[Form::teams * Form::slabs];
  [[no_unique_address]] typename Weights::template Scales<Form> scales;

  /// A right operand: 128 bytes of each of `Count` rows.
  template <int Count>
  [[nodiscard]] __device__ auto operand(int row = 0, int column = 0) const {
    using Part = tl::SharedPart<Input, Count, panel, 128, Form::height * 128, false>;
    return tl::transpose(Part{rows.bytes + Part::offset(row, column)});
  }
};

/// The form's copiers copy a tile's rows, wherever they lie, and its scales.
template <class Form>
class RowLoader {
  using Weights = typename Form::Weights;
  using Input = typename Weights::Input;
  static constexpr int units = Form::maps_rows ? 0 : Form::height / 16;
  static constexpr int run = 16 / sizeof(Input);

 public:
  __device__ __forceinline__ RowLoader(const Problem& problem, const Weights& weights, const Tile& tile)
      : problem_(problem), rows_(tile.rows), scales_(problem, weights, tile) {
#pragma unroll
    for (int unit = 0; unit < units; ++unit) {
      const int row = (16 * unit) + (place_in_group() / 8);
      const int source = row < tile.rows ? problem.source_of(tile.first_row + row) : -1;
      starts_[unit] = source >= 0 ? source * static_cast<unsigned>(problem.a_stride / 16) : no_row;
    }
  }

  /// Most rows past the tile's are left as they are, since each makes only its own sums.
  __device__ __forceinline__ void copy(Stage<Form>& stage, int step) const {
    const int column = place_in_group() % 8 * run;
#pragma unroll
    for (int left = 0; left < Weights::depth; left += Stage<Form>::panel) {
      const int k = (step * Weights::depth) + left + column;
#pragma unroll
      for (int unit = 0; unit < units; ++unit) {
        if (unit >= 4 && unit / 4 * 64 >= rows_) continue;
        copy_run(stage.rows.whole().at(place_in_group() / 8, column, 16 * unit, left),
                 static_cast<const Input*>(problem_.a) + k, starts_[unit], k < problem_.K);
      }
    }
    scales_.copy(stage.scales, step);
  }

 private:
  static constexpr unsigned no_row = ~0U;

  /// Written out, since the compiler would keep 64 bits for each row, and take twice the instructions.
  __device__ __forceinline__ static void copy_run(Input& to, const Input* first, unsigned start,
                                                  bool is_within) {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "{ .reg .u64 from; .reg .pred is_past, is_zero;\n"
        "mad.wide.u32 from, %2, 16, %1;\n"
        "setp.eq.u32 is_past, %3, 0;\n"
        "setp.eq.or.u32 is_zero, %2, 0xffffffff, is_past;\n"
        "cp.async.cg.shared.global [%0], [from], 16, is_zero; }" ::"r"(tl::detail::shared_address(&to)),
        "l"(first), "r"(start), "r"(int{is_within})
        : "memory");
#else
    tl::detail::copy_piece<16>(&to, first + (int64_t{start} * run), is_within && start != no_row ? 16 : 0);
#endif
  }

  const Problem& problem_;
  int rows_;
  typename Weights::template ScaleLoader<Form> scales_;
  /// In 16 bytes.
  unsigned starts_[Form::height / 16];
};

#pragma once

#include "stage.cuh"

/// Weights that are stored groups x N x K, in the type of the rows.
template <class Element>
struct MatrixWeights {
  using Input = Element;
  static constexpr int depth = 128 / sizeof(Element);
  using Slab = tl::SharedTile<Element, 64, depth>;

#if HOPPER
  using Source = tl::TensorMap<Slab>;
  const Source& map;

  __device__ __forceinline__ void load(Slab& slab, const Problem& /*problem*/, const Tile& tile, int line,
                                       int step, tl::Barrier& full) const {
    tl::tma_load(slab, map, {tile.group, line, step * depth}, full);
  }
#else
  const Element* data;
  int64_t group_stride;
  int64_t stride;

  __device__ __forceinline__ void copy(Slab& slab, const Problem& problem, const Tile& tile, int line,
                                       int step) const {
    tl::copy_async(
        slab,
        tl::View(data + (tile.group * group_stride), problem.N, problem.K, stride).from(line, step * depth));
  }
#endif
};

// The parameters of a kernel that make them, and the values that they give.
#if HOPPER
#define MATRIX_PARAMETERS const __grid_constant__ Weights::Source b_map
#define MATRIX_VALUES {b_map}
#else
#define MATRIX_PARAMETERS const Weights::Input *b, int64_t b_group_stride, int64_t b_stride
#define MATRIX_VALUES {b, b_group_stride, b_stride}
#endif

struct PlainWeights : MatrixWeights<TYPE> {
  /// `multiply` only starts its products.
  static constexpr int pending = 1;

  template <class Form>
  struct Scales {};

  template <class Form>
  struct ScaleLoader {
    __device__ ScaleLoader(const Problem& /*problem*/, const PlainWeights& /*weights*/,
                           const Tile& /*tile*/) {}
    __device__ void copy(Scales<Form>& /*scales*/, int /*step*/) const {}
  };

  template <class Form, class Sums>
  __device__ __forceinline__ static void multiply(Sums (&sums)[Form::slabs], const Stage<Form>& stage,
                                                  int first_slab) {
#pragma unroll
    for (int slab = 0; slab < Form::slabs; ++slab)
      tl::dot_async(sums[slab], stage.slabs[first_slab + slab], stage.template operand<Sums::columns>());
  }
};

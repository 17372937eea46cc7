#pragma once

#include "problem.cuh"

/// The final values of a team's slab number `slab`, for `Part::columns` of the tile's rows from `first`.
template <class Form, class Part, class Sums>
__device__ __forceinline__ Part finished(const Sums (&sums)[Form::slabs],
                                         const float (&biases)[Form::slabs][2], int slab, int first) {
  const int last = slab + Form::parts - 1;
  return Part::from_own([&](int down, int across) {
    return Form::finish(sums[slab].own(down, (first / 4) + across) + biases[slab][down],
                        sums[last].own(down, (first / 4) + across) + biases[last][down]);
  });
}

template <class Form, class Sums>
__device__ __forceinline__ void load_biases(float (&biases)[Form::slabs][2], const Problem& problem,
                                            const Tile& tile, int first_slab) {
#pragma unroll
  for (int index = 0; index < 2 * Form::slabs; ++index) {
    biases[index / 2][index % 2] = problem.bias_of(
        tile.group, Form::line_of(problem, tile, first_slab + (index / 2)) + Sums::row(index % 2));
  }
}

/// For `add_slices`. The first slice brings the bias.
template <class Form, class Sums>
__device__ __forceinline__ void store_slice(const Sums (&sums)[Form::slabs],
                                            const float (&biases)[Form::slabs][2], const Problem& problem,
                                            const Tile& tile, int first_slab) {
  float* const top = problem.partials + (((int64_t{tile.slice} * problem.M) + tile.first_row) * problem.N);
#pragma unroll
  for (int slab = 0; slab < Form::slabs; ++slab) {
    const int lines = Form::columns(problem) - Form::column_of(tile, first_slab + slab);
    float* const corner = top + Form::line_of(problem, tile, first_slab + slab);
    Sums::for_each_own([&](int down, int across) {
      if (Sums::row(down) >= lines || Sums::column(across) >= tile.rows) return;
      corner[(int64_t{Sums::column(across)} * problem.N) + Sums::row(down)] =
          sums[slab].own(down, across) + (tile.slice == 0 ? biases[slab][down] : 0);
    });
  }
}

/// Finishes a product whose depth was split. A block of 128 threads takes 512 columns of row `blockIdx.x`.
template <class Form>
__device__ __forceinline__ void add_slices(const Problem& problem) {
  using Lanes = tl::Tile<int64_t, 1, 32, tl::Layout<tl::Warp, 1, 1, 32, 1>>;
  const auto row = static_cast<int>(blockIdx.x);
  const auto column = static_cast<int>(4 * ((128 * blockIdx.y) + threadIdx.x));
  // The product has waited for whatever wrote the indices.
  int64_t rows = 0;
  for (auto group = static_cast<int>(tl::lane_index()); group < problem.groups; group += 32)
    rows += problem.size_of(group);
  const bool has_group = row < tl::total_sum(tl::full<Lanes>(rows));
  TYPE* const out = problem.row_of_c(problem.target_of(row));
  tl::follow_last_kernel();
  if (!has_group || out == nullptr || column >= Form::columns(problem)) return;
  float4 sums[Form::parts]{};
#pragma unroll
  for (int index = 0; index < Form::split * Form::parts; ++index) {
    const float4 more = *reinterpret_cast<const float4*>(
        problem.partials + (((int64_t{index / Form::parts} * problem.M) + row) * problem.N) +
        (index % Form::parts * Form::columns(problem)) + column);
    float4& sum = sums[index % Form::parts];
    sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
  }
  const float4 first = sums[0];
  const float4 last = sums[Form::parts - 1];
  *reinterpret_cast<uint2*>(out + column) = {
      tl::detail::round_pair<TYPE>(Form::finish(first.x, last.x), Form::finish(first.y, last.y)),
      tl::detail::round_pair<TYPE>(Form::finish(first.z, last.z), Form::finish(first.w, last.w))};
}

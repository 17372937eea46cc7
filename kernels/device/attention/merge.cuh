#pragma once

// Merges the sequences that were cut among shares. It takes a few microseconds, nearly all of them waits, so
// its code is short, and does what it can before decoding has ended.

#include "shares.cuh"

/// Four neighbouring sums of a row, and their mass.
struct alignas(16) Quad {
  float4 sums{};
  Mass mass;

  __device__ __forceinline__ void add(const Quad& other) {
    const float shift = fmaxf(mass.shift, other.mass.shift);
    const float own = tl::fast_exp2(mass.shift - shift);
    const float by = tl::fast_exp2(other.mass.shift - shift);
    mass = {shift, (own * mass.total) + (by * other.mass.total)};
    sums = {(own * sums.x) + (by * other.sums.x), (own * sums.y) + (by * other.sums.y),
            (own * sums.z) + (by * other.sums.z), (own * sums.w) + (by * other.sums.w)};
  }
};

/// A warp takes 128 columns, and those with the same columns divide the shares. `partials` starts at those of
/// the head's tile.
__device__ __forceinline__ void merge_head(const Problem& problem, const Partial* partials, int blocks,
                                           const Split& split, int row, int query, int head) {
  constexpr int ways = V_DEPTH <= 128 ? 4 : (V_DEPTH <= 256 ? 2 : 1);
  constexpr int threads_across = 128 / ways;
  constexpr int at_once = 5;
  const int way = static_cast<int>(threadIdx.x / threads_across);
  const int column = static_cast<int>(threadIdx.x % threads_across) * 4;
  Quad whole;
#pragma unroll 1
  for (int first = way; first < split.shares && column < problem.v_size; first += at_once * ways) {
    Quad parts[at_once];
#pragma unroll
    for (int own = 0; own < at_once; ++own) {
      const int share = first + (own * ways);
      if (share >= split.shares) continue;
      const Partial& partial = partials[((2 * (split.first_share + share)) + (share == 0 ? 1 : 0)) * blocks];
      const auto* const quads = reinterpret_cast<const float4*>(partial.sums[row]);
      parts[own] = {quads[column / 4], partial.masses[row]};
    }
#pragma unroll
    for (const Quad& part : parts) whole.add(part);
  }
  if constexpr (ways > 1) {
    auto& of_threads = tl::shared_memory<Quad[128]>();
    of_threads[threadIdx.x] = whole;
    __syncthreads();
    if (way != 0) return;
#pragma unroll
    for (int other = 1; other < ways; ++other) whole.add(of_threads[threadIdx.x + (other * threads_across)]);
  }
  if (column >= problem.v_size) return;
  const Sequence sequence{.index = split.index, .first_query = split.first_query};
  const Mass with_sink = whole.mass.with_sink(problem, head);
  const float factor = whole.mass.factor_in(with_sink) * problem.v_scale;
  *reinterpret_cast<uint2*>(problem.out_row(sequence, query, head) + column) = {
      tl::detail::round_pair<TYPE>(factor * whole.sums.x, factor * whole.sums.y),
      tl::detail::round_pair<TYPE>(factor * whole.sums.z, factor * whole.sums.w)};
  if (problem.lse != nullptr && column == 0) problem.lse_of(sequence, query, head) = with_sink.log();
}

/// A block makes some heads of one query of one split. Often none was cut, so a block for each head would
/// only cost their launches. Without the second bound, the assembler would wait for each load in turn.
__global__ void __launch_bounds__(128, 8)
    attention_merge(ATTENTION_PARAMETERS, const Partial* partials, const Split* splits) {
  const Problem problem = ATTENTION_PROBLEM;
  const int query = static_cast<int>(blockIdx.y);
  // Nobody notes a sequence that has no queries. Decoding has waited for whatever wrote the starts.
  const int index = static_cast<int>(blockIdx.z);
  const bool is_noted = gridDim.z != batch || problem.first_token(index + 1) > problem.first_token(index);
  const int tiles = tiles_for_a_head(problem);
#pragma unroll 1
  for (auto head = static_cast<int>(blockIdx.x); head < heads; head += static_cast<int>(gridDim.x)) {
    const int row = (query * problem.group()) + (head % problem.group());
    const int block = (head / problem.group() * tiles) + (row / BM);
    tl::follow_last_kernel();
    if (!is_noted) return;
    const Split split = splits[blockIdx.z];
    if (split.shares <= 1 || query >= split.queries) return;
    if (head != blockIdx.x) __syncthreads();
    merge_head(problem, partials + block, tiles * kv_heads, split, row % BM, query, head);
  }
}

#pragma once

// A matrix product in plain CUDA, for the references. A block of 128 threads makes 64 x 64 of its values.

constexpr int side = 64;

__device__ inline int64_t tiles_of(int64_t length) { return (length + side - 1) / side; }

/// Calls `write(row, column, sum)` with the sum over k of `left(row, k) * right(column, k)`.
template <class Left, class Right, class Write>
__device__ void reference_product(int64_t tile, int64_t rows, int64_t columns, int64_t depth, Left left,
                                  Right right, Write write) {
  constexpr int slab = 16;
  __shared__ __align__(16) float lefts[slab][side + 4];
  __shared__ __align__(16) float rights[slab][side + 4];
  const int64_t top = tile / tiles_of(columns) * side;
  const int64_t start = tile % tiles_of(columns) * side;
  const unsigned own_row = threadIdx.x / 16 * 8;
  const unsigned own_column = threadIdx.x % 16 * 4;
  float sums[32] = {};
  for (int64_t first = 0; first < depth; first += slab) {
#pragma unroll 2
    for (unsigned line = threadIdx.x / slab; line < side; line += 128 / slab) {
      const int64_t k = first + (threadIdx.x % slab);
      lefts[k - first][line] = top + line < rows && k < depth ? left(top + line, k) : 0;
      rights[k - first][line] = start + line < columns && k < depth ? right(start + line, k) : 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int k = 0; k < slab; ++k) {
#pragma unroll
      for (int own = 0; own < 32; ++own)
        sums[own] += lefts[k][own_row + (own / 4)] * rights[k][own_column + (own % 4)];
    }
    __syncthreads();
  }
#pragma unroll
  for (int own = 0; own < 32; ++own) {
    const int64_t row = top + own_row + (own / 4);
    const int64_t column = start + own_column + (own % 4);
    if (row < rows && column < columns) write(row, column, sums[own]);
  }
}

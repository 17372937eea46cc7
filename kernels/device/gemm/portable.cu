// C = A * transpose(B) in plain CUDA, for any device, shape and alignment.
// A block makes a BM x BN tile of C, and each thread keeps 8 x 8 of its sums in registers.

constexpr int threads = 32 * NUM_WARPS;
constexpr int depth = 16;
constexpr int part = 8;
static_assert(threads * part * part == BM * BN, "each thread makes 8 x 8 values");

/// Stores a slab transposed, so that the products read along rows. What lies outside the matrix is zero.
template <int Rows>
__device__ void load_slab(float (&slab)[depth][Rows + 4], const TYPE* matrix, int64_t rows, int64_t columns,
                          int64_t first_row, int64_t first_column) {
  for (int index = static_cast<int>(threadIdx.x); index < Rows * depth; index += threads) {
    const int64_t row = first_row + (index / depth);
    const int64_t column = first_column + (index % depth);
    slab[index % depth][index / depth] =
        row < rows && column < columns ? static_cast<float>(matrix[(row * columns) + column]) : 0.0F;
  }
}

__global__ void __launch_bounds__(threads)
    gemm_portable(const TYPE* a, const TYPE* b, TYPE* c, int64_t M, int64_t N, int64_t K) {
  __shared__ __align__(16) float a_slab[depth][BM + 4];
  __shared__ __align__(16) float b_slab[depth][BN + 4];
  const int64_t tiles_across = (N + BN - 1) / BN;
  const int64_t tile_row = blockIdx.x / tiles_across * BM;
  const int64_t tile_column = blockIdx.x % tiles_across * BN;
  const unsigned own_row = threadIdx.x / (BN / part) * part;
  const unsigned own_column = threadIdx.x % (BN / part) * part;

  float sums[part][part] = {};
  for (int64_t first = 0; first < K; first += depth) {
    load_slab<BM>(a_slab, a, M, K, tile_row, first);
    load_slab<BN>(b_slab, b, N, K, tile_column, first);
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < depth; ++k) {
#pragma unroll
      for (int i = 0; i < part; ++i) {
#pragma unroll
        for (int j = 0; j < part; ++j) sums[i][j] += a_slab[k][own_row + i] * b_slab[k][own_column + j];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < part; ++i) {
#pragma unroll
    for (int j = 0; j < part; ++j) {
      const int64_t row = tile_row + own_row + i;
      const int64_t column = tile_column + own_column + j;
      if (row < M && column < N) c[(row * N) + column] = static_cast<TYPE>(sums[i][j]);
    }
  }
}

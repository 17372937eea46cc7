// C = A * B, all row-major. A block makes a BM x BN tile of C. TYPE, BM, BN and NUM_WARPS are defines.

constexpr int threads = 32 * NUM_WARPS;
constexpr int depth = 16;
/// A thread makes one column of this many rows.
constexpr int rows = BM * BN / threads;

__global__ void matmul(const TYPE* a, const TYPE* b, TYPE* c, int M, int N, int K) {
  __shared__ float a_tile[BM][depth + 1];
  __shared__ float b_tile[depth][BN];
  const int thread = static_cast<int>(threadIdx.x);
  const int top = static_cast<int>(blockIdx.x) * BM;
  const int left = static_cast<int>(blockIdx.y) * BN;
  const int first_row = thread / BN * rows;
  const int column = thread % BN;

  float sums[rows] = {};
  for (int first = 0; first < K; first += depth) {
    for (int i = thread; i < BM * depth; i += threads) {
      const int m = top + (i / depth);
      const int k = first + (i % depth);
      a_tile[i / depth][i % depth] = m < M && k < K ? static_cast<float>(a[(m * K) + k]) : 0.0F;
    }
    for (int i = thread; i < depth * BN; i += threads) {
      const int k = first + (i / BN);
      const int n = left + (i % BN);
      b_tile[i / BN][i % BN] = k < K && n < N ? static_cast<float>(b[(k * N) + n]) : 0.0F;
    }
    __syncthreads();
    for (int k = 0; k < depth; ++k) {
      for (int row = 0; row < rows; ++row) sums[row] += a_tile[first_row + row][k] * b_tile[k][column];
    }
    __syncthreads();
  }
  for (int row = 0; row < rows; ++row) {
    const int m = top + first_row + row;
    if (m < M && left + column < N) c[(m * N) + left + column] = static_cast<TYPE>(sums[row]);
  }
}

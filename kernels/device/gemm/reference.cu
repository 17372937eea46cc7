// What the tuner checks the GEMMs against. It shares no code with them but the epilogue.

#include "epilogue.cuh"
#include "reference_product.cuh"

__global__ void gemm_reference(const TYPE* a, const TYPE* b, TYPE* c, int64_t M, int64_t N, int64_t K,
                               int64_t lda, int64_t ldb, int64_t ldc, int64_t a_batch_stride,
                               int64_t b_batch_stride, int64_t c_batch_stride, const TYPE* bias,
                               const DATA_TYPE* data) {
  const Epilogue epilogue{bias, data, M, N};
  const int64_t tiles = tiles_of(M) * tiles_of(N);
  const int64_t batch = blockIdx.x / tiles;
  a += batch * a_batch_stride;
  b += batch * b_batch_stride;
  reference_product(
      blockIdx.x % tiles, M, N, K,
      [&](int64_t row, int64_t k) { return float(a[TRANSPOSE_A ? (k * lda) + row : (row * lda) + k]); },
      [&](int64_t column, int64_t k) {
        return float(b[TRANSPOSE_B ? (k * ldb) + column : (column * ldb) + k]);
      },
      [&](int64_t row, int64_t column, float sum) {
        if (BIAS) sum += float(bias[column]);
        c[(batch * c_batch_stride) + (row * ldc) + column] = TYPE(epilogue(sum, batch, row, column));
      });
}

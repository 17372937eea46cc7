// What the tuner checks the GEMMs against. It shares no code with them but the epilogue.

#include "epilogue.cuh"
#include "reference_product.cuh"

/// TF32 keeps 10 bits of a fraction, which is as many as the other types have.
__device__ inline float as_multiplied(TYPE value) {
  return __uint_as_float(__float_as_uint(float(value)) & 0xFFFFE000);
}

__global__ void gemm_reference(const TYPE* a, const TYPE* b, OUT_TYPE* c, int64_t M, int64_t N, int64_t K,
                               int64_t lda, int64_t ldb, int64_t ldc, int64_t a_batch_stride,
                               int64_t b_batch_stride, int64_t c_batch_stride, const TYPE* bias,
                               const DATA_TYPE* data, const OUT_TYPE* addend, float alpha, float beta) {
  const int64_t columns = N / b_parts;
  const Epilogue epilogue{bias, data, addend, alpha, beta, M, columns, ldc, c_batch_stride};
  const int64_t tiles = tiles_of(M) * tiles_of(N);
  const int64_t batch = blockIdx.x / tiles;
  a += batch * a_batch_stride;
  b += batch * b_batch_stride;
  // The parts of B are interleaved, so that a thread gets those of one column of C in turn.
  const auto line_of_b = [&](int64_t index) { return (index % b_parts * columns) + (index / b_parts); };
  float first_part = 0;
  reference_product(
      blockIdx.x % tiles, M, b_parts * columns, K,
      [&](int64_t row, int64_t k) {
        return as_multiplied(a[TRANSPOSE_A ? (k * lda) + row : (row * lda) + k]);
      },
      [&](int64_t index, int64_t k) {
        return as_multiplied(b[TRANSPOSE_B ? (k * ldb) + line_of_b(index) : (line_of_b(index) * ldb) + k]);
      },
      [&](int64_t row, int64_t index, float sum) {
        const int64_t column = index / b_parts;
        const int64_t place = (batch * c_batch_stride) + (row * ldc) + column;
        sum *= alpha;
        if (BIAS) sum += float(bias[line_of_b(index)]);
        if (index % b_parts == 0) first_part = epilogue.adds() ? sum + (beta * float(addend[place])) : sum;
        if (index % b_parts == b_parts - 1)
          c[place] = OUT_TYPE(epilogue(first_part, sum, batch, row, column));
      });
}

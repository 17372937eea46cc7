// The GEMM for any device, shape and alignment. A block makes one tile of C, and copies the operands of later
// steps while it multiplies.

#include <warptune/tile.cuh>

#include "operands.cuh"
#include "tile_epilogue.cuh"

constexpr int stages = 3;

struct Stage {
  Operand<BM, BK, TRANSPOSE_A> a;
  Operand<BN, BK, TRANSPOSE_B> b;
};

template <bool IsTransposed>
__device__ tl::View<const TYPE> slab_of(const TYPE* matrix, int64_t lines, int64_t depth, int64_t stride,
                                        int64_t line, int64_t k) {
  return IsTransposed ? tl::View(matrix, depth, lines, stride).from(k, line)
                      : tl::View(matrix, lines, depth, stride).from(line, k);
}

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gemm_portable(const TYPE* a, const TYPE* b, TYPE* c, int64_t M, int64_t N, int64_t K, int64_t lda,
                  int64_t ldb, int64_t ldc, int64_t a_batch_stride, int64_t b_batch_stride,
                  int64_t c_batch_stride, const TYPE* bias, const DATA_TYPE* data) {
  auto& ring = tl::shared_memory<Stage[stages]>();
  const unsigned down = tl::cdiv(M, BM);
  const unsigned across = tl::cdiv(N, BN);
  const int64_t batch = blockIdx.x / (down * across);
  const tl::Position tile = tl::banded(blockIdx.x % (down * across), down, across, 1024 / BM);
  const int64_t row = int64_t{tile.row} * BM;
  const int64_t column = int64_t{tile.column} * BN;

  using Sums = tl::Accumulator<BM, BN>;
  Sums sums{};
  tl::pipeline(
      ring, tl::cdiv(K, BK),
      [&](Stage& stage, int64_t step) {
        tl::copy_async(stage.a,
                       slab_of<TRANSPOSE_A>(a + (batch * a_batch_stride), M, K, lda, row, step * BK));
        tl::copy_async(stage.b,
                       slab_of<TRANSPOSE_B>(b + (batch * b_batch_stride), N, K, ldb, column, step * BK));
      },
      [&](const Stage& stage, int) {
        tl::dot(sums, transpose_if<TRANSPOSE_A>(stage.a), transpose_if<!TRANSPOSE_B>(stage.b));
      });
  const Epilogue epilogue{bias, data, M, N};
  apply(epilogue, sums, load_bias<Sums>(epilogue, column), batch, row, column);
  tl::store(tl::View(c + (batch * c_batch_stride), M, N, ldc).from(row, column), sums);
}

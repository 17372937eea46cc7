// The GEMM for any device, shape and alignment. A block makes one tile of C, and copies the operands of later
// steps while it multiplies.

#include <warptune/tile.cuh>

#include "operands.cuh"
#include "tile_epilogue.cuh"

/// BK counts values of 16 bits.
constexpr int depth = 2 * BK / sizeof(TYPE);
/// Of a tile of C.
constexpr int width = BN / b_parts;

struct Stage {
  Operand<BM, depth, TRANSPOSE_A> a;
  Operand<width, depth, TRANSPOSE_B> b[b_parts];
};

constexpr int stages = BK == 32 && 4 * sizeof(Stage) <= tl::max_shared_bytes ? 4 : 3;

/// A warp reads its rows of A and its columns of B, so its part of the tile is best about square.
constexpr int warps_across() {
  int across = 1;
  while (across < NUM_WARPS && (BM * across < 16 * NUM_WARPS || BN / across > 2 * BM * across / NUM_WARPS))
    across *= 2;
  return across;
}

template <bool IsTransposed>
__device__ tl::View<const Element> slab_of(const TYPE* matrix, int64_t lines, int64_t K, int64_t stride,
                                           int64_t line, int64_t k) {
  const auto* first = reinterpret_cast<const Element*>(matrix);
  return IsTransposed ? tl::View(first, K, lines, stride).from(k, line)
                      : tl::View(first, lines, K, stride).from(line, k);
}

/// A row of the sums' layout has only 16 bytes of narrow values side by side, which is half of what memory
/// writes at once. So they change places in the stages, which are free by then.
template <class Sums>
__device__ __forceinline__ void store_tile(const tl::View<OUT_TYPE>& c, const Sums& sums) {
  using Staged = tl::SharedTile<OUT_TYPE, BM, width>;
  if constexpr (sizeof(OUT_TYPE) == 2 && sizeof(Staged) <= stages * sizeof(Stage)) {
    const auto& staged = tl::shared_memory<Staged>();
    __syncthreads();
    tl::store(staged, sums);
    __syncthreads();
    tl::store(c, tl::load<tl::Tile<OUT_TYPE, BM, width>>(staged));
  } else {
    tl::store(c, sums);
  }
}

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gemm_portable(const TYPE* a, const TYPE* b, OUT_TYPE* c, int64_t M, int64_t N, int64_t K, int64_t lda,
                  int64_t ldb, int64_t ldc, int64_t a_batch_stride, int64_t b_batch_stride,
                  int64_t c_batch_stride, const TYPE* bias, const DATA_TYPE* data, const OUT_TYPE* addend,
                  float alpha, float beta) {
  tl::follow_last_kernel();
  auto& ring = tl::shared_memory<Stage[stages]>();
  const int64_t columns = N / b_parts;
  const unsigned down = tl::cdiv(M, BM);
  const unsigned across = tl::cdiv(columns, width);
  const int64_t batch = blockIdx.x / (down * across);
  const tl::Position tile = tl::banded(blockIdx.x % (down * across), down, across, 1024 / BM);
  const int64_t row = int64_t{tile.row} * BM;
  const int64_t column = int64_t{tile.column} * width;

  using Sums = tl::Tile<float, BM, width, tl::Layout<tl::Block, 2, 2, 4, warps_across()>>;
  Sums sums[b_parts]{};
  tl::pipeline(
      ring, tl::cdiv(K, depth),
      [&](Stage& stage, int64_t step) {
        tl::copy_async(stage.a,
                       slab_of<TRANSPOSE_A>(a + (batch * a_batch_stride), M, K, lda, row, step * depth));
#pragma unroll
        for (int part = 0; part < b_parts; ++part) {
          tl::copy_async(stage.b[part], slab_of<TRANSPOSE_B>(b + (batch * b_batch_stride), N, K, ldb,
                                                             (part * columns) + column, step * depth));
        }
      },
      [&](const Stage& stage, int) {
#pragma unroll
        for (int part = 0; part < b_parts; ++part)
          tl::dot(sums[part], transpose_if<TRANSPOSE_A>(stage.a), transpose_if<!TRANSPOSE_B>(stage.b[part]));
      });
  const Epilogue epilogue{bias, data, addend, alpha, beta, M, columns, ldc, c_batch_stride};
  store_tile(tl::View(c + (batch * c_batch_stride), M, columns, ldc).from(row, column),
             apply(epilogue, sums, batch, row, column));
}

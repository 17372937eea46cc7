// The FP8 GEMM for any device, shape and alignment. A block makes one tile of C.

#include <cuda_fp8.h>
#include <warptune/tile.cuh>

#include "scales.cuh"

namespace tl = warptune::tile;

constexpr int depth = 128;
static_assert(BN == 32 || BN == 64 || BN == 128, "a tile's columns share one scale");

struct Stage {
  tl::SharedTile<__nv_fp8_e4m3, BM, depth> a;
  tl::SharedTile<__nv_fp8_e4m3, BN, depth> b;
};

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    gemm_fp8_portable(const __nv_fp8_e4m3* a, const float* a_scales, const __nv_fp8_e4m3* b,
                      const float* b_scales, __nv_bfloat16* c, int64_t M, int64_t N, int64_t K) {
  tl::follow_last_kernel();
  auto& ring = tl::shared_memory<Stage[2]>();
  const tl::Position tile = tl::banded(blockIdx.x, tl::cdiv(M, BM), tl::cdiv(N, BN), 1024 / BM);
  const int64_t row = int64_t{tile.row} * BM;
  const int64_t column = int64_t{tile.column} * BN;
  const int64_t steps = tl::cdiv(K, depth);

  using Sums = tl::Accumulator<BM, BN>;
  const ScaleStrides of_a = strides_of_a(M, steps);
  const ScaleStrides of_b = strides_of_b(steps);
  Sums sums{};
#pragma unroll 1
  for (int64_t step = -1; step < steps; ++step) {
    tl::wait_for_copies();
    if (const int64_t ahead = step + 1; ahead < steps) {
      tl::copy_async(ring[ahead % 2].a, tl::View(a, M, K).from(row, ahead * depth));
      tl::copy_async(ring[ahead % 2].b, tl::View(b, N, K).from(column, ahead * depth));
      tl::commit_copies();
    }
    if (step < 0) continue;
    const auto factors =
        tl::load<Sums::Column>(tl::View(a_scales + (step * of_a.step), M, 1, of_a.row).from(row, 0)) *
        (b_sharing == Sharing::row ? 1 : b_scales[(column / 128 * of_b.row) + (step * of_b.step)]);
    Sums partial{};
    tl::dot(partial, ring[step % 2].a, tl::transpose(ring[step % 2].b));
    sums += partial * factors;
  }
  if constexpr (b_sharing == Sharing::row) sums *= tl::load<Sums::Row>(tl::View(b_scales, N).from(0, column));
  tl::store(tl::View(c, M, N).from(row, column), sums);
}

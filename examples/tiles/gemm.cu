// C = A * transpose(B) in bf16, for any shape. `dot` is wgmma on Hopper, mma.sync on other GPUs, and loops on
// the CPU.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

struct Stage {
  tl::SharedTile<__nv_bfloat16, BM, BK> a;
  tl::SharedTile<__nv_bfloat16, BN, BK> b;
};

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gemm(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int M, int N, int K) {
  auto& stages = tl::shared_memory<Stage[STAGES]>();
  // Blocks that run together take tiles close together, and so share their inputs in L2.
  const tl::Position tile = tl::banded(blockIdx.x, tl::cdiv(M, BM), tl::cdiv(N, BN), 2048 / BM);
  const unsigned row = tile.row * BM;
  const unsigned column = tile.column * BN;
  const auto fetch = [&](int step) {
    if (step * BK < K) {
      tl::copy_async(stages[step % STAGES].a, tl::View(a, M, K).from(row, step * BK));
      tl::copy_async(stages[step % STAGES].b, tl::View(b, N, K).from(column, step * BK));
    }
    tl::commit_copies();
  };

  // Two stages are being multiplied, and the others are being filled.
  constexpr int ahead = STAGES - 2;
  for (int step = 0; step < ahead; ++step) fetch(step);
  tl::Accumulator<BM, BN> sums{};
  for (int step = 0; step * BK < K; ++step) {
    tl::wait_for_copies<ahead - 1>();
    const Stage& stage = stages[step % STAGES];
    tl::dot_async(sums, stage.a, tl::transpose(stage.b));
    fetch(step + ahead);
    tl::wait_for_dots<1>();
  }
  tl::wait_for_dots(sums);

  // By way of shared memory, the sums get a layout whose stores are 16 bytes wide.
  auto& result = tl::shared_memory<tl::SharedTile<__nv_bfloat16, BM, BN>>();
  tl::sync();
  tl::store(result, sums);
  tl::sync();
  tl::store(tl::View(c, M, N).from(row, column), tl::load<tl::Tile<__nv_bfloat16, BM, BN>>(result));
}

// The FP8 GEMM on Hopper.

#include <cuda_fp8.h>
#include <warptune/hopper.cuh>

#include "../gemm/hopper_plan.cuh"
#include "scaled_steps.cuh"
#include "scales.cuh"

constexpr int depth = 128;
/// A tile's columns have the same scale in runs of this many.
constexpr int granule = (BN & -BN) < 128 ? BN & -BN : 128;

struct Stage {
  tl::SharedTile<__nv_fp8_e4m3, BM, depth> a;
  tl::SharedTile<__nv_fp8_e4m3, BN, depth> b;
};

/// Apart from the stages, whose size is a multiple of 1 KiB.
struct alignas(16) Scales {
  float b[tl::cdiv(BN / granule, 4) * 4];
  float a[BM];
};

using Outbox = tl::Outbox<__nv_bfloat16, BN>;
/// Of the 1 KiB that a ring's barriers are given. Scales lie there, which leaves the largest tiles a fourth
/// stage.
constexpr int spare_padding = 768;
constexpr int stages = tl::stages_that_fit<char[sizeof(Stage) + sizeof(Scales)]>(
    (consumer_warps * sizeof(Outbox)) - spare_padding);
using Ring = tl::Ring<Stage, stages, sharers>;

struct Memory {
  Outbox outboxes[consumer_warps];
  [[no_unique_address]] Ring ring;
  Scales scales[stages];

  __device__ Scales& scales_of(const Stage& stage) { return scales[&stage - ring.stages]; }
};

__device__ __forceinline__ void load_operands(Ring& ring, const Plan& plan, const CUtensorMap& a_map,
                                              const CUtensorMap& b_map) {
  Ring::Writer writer(ring);
  for (const unsigned tile : plan.tiles()) {
    const Place at = plan.place(tile);
#pragma unroll 1
    for (int step = plan.first_step(); step < plan.first_step() + plan.steps(); ++step) {
      const auto [stage, full] = writer.next();
      full.arrive_expecting((plan.a_rows() + BN) * depth);
      tl::tma_multicast<CLUSTER_N>(stage.a, a_map, {at.row, step * depth}, full, Plan::a_share(),
                                   Plan::a_sharers(), plan.a_access());
      tl::tma_multicast<CLUSTER_M>(stage.b, b_map, {at.column, step * depth}, full, Plan::b_share(),
                                   Plan::b_sharers(), plan.b_access());
    }
  }
}

/// A warp copies the scales, since TMA would need them aligned. Those past the edges scale sums that are not
/// stored.
__device__ __forceinline__ void load_scales(Memory& memory, const Plan& plan, const float* a_scales,
                                            const float* b_scales, int rows, int columns, int all_steps) {
  Ring::Writer writer(memory.ring);
  const int lane = static_cast<int>(tl::lane_index());
  const auto [row_stride, step_stride] = strides_of_a(rows, all_steps);
  const ScaleStrides of_b = strides_of_b(all_steps);
  for (const unsigned tile : plan.tiles()) {
    const Place at = plan.place(tile);
    const float* a_own = a_scales + ((at.row + lane) * row_stride);
    const float* b_own = b_scales + (min(at.column + (lane * granule), columns - 1) / 128 * of_b.row);
#pragma unroll 1
    for (int step = 0; step < plan.steps(); ++step) {
      const int index = plan.first_step() + step;
      const auto [stage, full] = writer.next();
      Scales& scales = memory.scales_of(stage);
#pragma unroll
      for (int first = 0; first < BM; first += 32) {
        if (at.row + lane + first < rows)
          tl::copy_async(scales.a[first + lane], a_own + (index * step_stride) + (first * row_stride));
      }
      if (lane < BN / granule) tl::copy_async(scales.b[lane], b_own + (index * of_b.step));
      full.arrive_after_copies();
    }
  }
  // The arrivals are still to come, and need their thread.
  tl::commit_copies();
  tl::wait_for_copies<0, tl::Warp>();
}

__device__ __forceinline__ void consume(Memory& memory, const Plan& plan, int first_row,
                                        const CUtensorMap& c_map, int rows, tl::View<const float> b_scales) {
  Ring::Reader reader(memory.ring);
  const tl::Turns<consumers> turns(tl::warp_index() / 4);
  Outbox& outbox = memory.outboxes[tl::warp_index()];
  for (const unsigned tile : plan.tiles()) {
    const Place at = plan.place(tile);
    Sums sums{};
    add_scaled_steps(
        plan.steps(), sums, turns,
        [&] {
          const Stage& stage = reader.next();
          const Scales& scales = memory.scales_of(stage);
          return ScaledStep<BN, granule>(
              tl::part<64, depth>(stage.a, first_row, 0).origin, stage.b.bytes, scales.a + first_row,
              [&](int run) { return b_sharing == Sharing::row ? 1 : scales.b[run]; });
        },
        [&] { reader.release(); });
    if (!gather_split(sums, memory.ring, rows - at.row - first_row)) break;
    if constexpr (b_sharing == Sharing::row) sums *= tl::load<Sums::Row>(b_scales.from(0, at.column));
    outbox.send(c_map, {at.row + first_row, at.column}, sums);
  }
  tl::wait_for_stores();
  finish();
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    gemm_fp8_hopper(const __grid_constant__ CUtensorMap a_map,
                    const __grid_constant__ tl::TensorMap<decltype(Stage::b), CLUSTER_M> b_map,
                    const __grid_constant__ Outbox::Map c_map, const float* a_scales, const float* b_scales,
                    int M, int N, int K) {
  auto& memory = tl::shared_memory<Memory>();
  const Plan plan(M, N, tl::cdiv(K, depth), 1);
  start(memory.ring, 1 + 32, a_map, b_map, c_map);
  tl::follow_last_kernel();
  tl::run_roles(
      [&] {
        const unsigned warp = tl::warp_index() % 4;
        if (warp == 0 && tl::is_elected()) load_operands(memory.ring, plan, a_map, b_map);
        if (warp == 1) load_scales(memory, plan, a_scales, b_scales, M, N, tl::cdiv(K, depth));
      },
      [&](unsigned group) {
        consume(memory, plan, static_cast<int>(group) * own_rows, c_map, M, {b_scales, N});
      });
}

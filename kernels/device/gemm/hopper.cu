// The GEMM on Hopper. A finished tile waits in registers, already rounded, and leaves a box at a time while
// the next is being multiplied. So the tensor cores hardly pause, and the blocks' stores do not come in one
// burst.

#include <warptune/hopper.cuh>

#include "hopper_plan.cuh"
#include "operands.cuh"
#include "tile_epilogue.cuh"

constexpr int depth = 64;

struct Stage {
  Operand<BM, depth, TRANSPOSE_A> a;
  Operand<BN, depth, TRANSPOSE_B> b;
};

using Outbox = tl::Outbox<TYPE, BN>;
using Ring = tl::Ring<Stage, tl::stages_that_fit<Stage>(consumer_warps * sizeof(Outbox)), sharers>;
constexpr int boxes = Outbox::boxes<Sums>;
constexpr bool has_room_to_wait = SPLIT == 1 && own_rows * BN <= (consumers > 2 ? 64 * 160 : 64 * 256);

struct Memory {
  Outbox outboxes[consumer_warps];
  Ring ring;
};

/// Where an operand's map has the same matrix for all batches, its stride is 0.
struct Source {
  const CUtensorMap& map;
  bool has_batches;
  unsigned share;
  uint16_t sharers;
  tl::Access how;
};

template <int Blocks, bool IsTransposed, class Tile>
__device__ __forceinline__ void load(const Tile& tile, const Source& source, int batch, int line, int k,
                                     tl::Barrier& full) {
  tl::tma_multicast<Blocks>(
      tile, source.map, {source.has_batches ? batch : 0, IsTransposed ? k : line, IsTransposed ? line : k},
      full, source.share, source.sharers, source.how);
}

__device__ __forceinline__ void produce(Ring& ring, const Plan& plan, const Source& a, const Source& b) {
  Ring::Writer writer(ring);
  for (const unsigned tile : plan.tiles()) {
    const Place at = plan.place(tile);
#pragma unroll 1
    for (int step = plan.first_step(); step < plan.first_step() + plan.steps(); ++step) {
      const auto [stage, full] = writer.next();
      full.arrive_expecting(sizeof stage.b + (sizeof stage.a / BM * (TRANSPOSE_A ? BM : plan.a_rows())));
      load<CLUSTER_N, TRANSPOSE_A>(stage.a, a, at.batch, at.row, step * depth, full);
      load<CLUSTER_M, TRANSPOSE_B>(stage.b, b, at.batch, at.column, step * depth, full);
    }
  }
}

__device__ __forceinline__ void consume(Memory& memory, const Plan& plan, int first_row,
                                        const CUtensorMap& c_map, const Epilogue& epilogue) {
  Ring::Reader reader(memory.ring);
  Outbox& outbox = memory.outboxes[tl::warp_index()];
  // In turn, the groups finish a tile at different times, and one has the tensor cores while another rounds
  // its sums.
  const tl::Turns<consumers> turns(first_row / own_rows);
  Sums sums{};
  Sums::Of<TYPE> waiting{};
  int waiting_boxes = 0;
  Place at{};
  const tl::Persistent tiles = plan.tiles();
  for (const unsigned tile : tiles) {
#pragma unroll 1
    for (int step = 0; step < plan.steps(); ++step) {
      const Stage& stage = reader.next();
      turns.wait();
      tl::dot_async(sums, tl::part<own_rows, depth>(transpose_if<TRANSPOSE_A>(stage.a), first_row, 0),
                    transpose_if<!TRANSPOSE_B>(stage.b), step > 0);
      turns.pass();
      // A stage is released one step late, so that the next product is always queued.
      tl::wait_for_dots<1>();
      if (step > 0) reader.release();
      if (!has_room_to_wait || step >= waiting_boxes) continue;
#pragma unroll
      for (int box = 0; box < boxes; ++box) {
        if (box == step) outbox.send_box(c_map, {at.batch, at.row, at.column}, waiting, box);
      }
    }
    at = plan.place(tile);
    at.row += first_row;
    const auto bias = load_bias<Sums>(epilogue, at.column);
    tl::wait_for_dots(sums);
    reader.release();
    if (!gather_split(sums, memory.ring, static_cast<int>(epilogue.M) - at.row)) break;
    apply(epilogue, sums, bias, at.batch, at.row, at.column);
    waiting = tl::cast<TYPE>(sums);
    waiting_boxes = has_room_to_wait && plan.steps() >= boxes && !tiles.is_last(tile) ? boxes : 0;
    if (waiting_boxes == 0) outbox.send(c_map, {at.batch, at.row, at.column}, waiting);
    // The next product ignores the sums, but the compiler cannot tell, and would keep their registers.
    if (BIAS || Epilogue::changes_values || !has_room_to_wait) sums = {};
  }
  tl::wait_for_stores();
  finish();
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    gemm_hopper(const __grid_constant__ CUtensorMap a_map,
                const __grid_constant__ tl::TensorMap<decltype(Stage::b), CLUSTER_M> b_map,
                const __grid_constant__ Outbox::Map c_map, int M, int N, int K, int batch,
                int64_t a_batch_stride, int64_t b_batch_stride, const TYPE* bias, const DATA_TYPE* data) {
  auto& memory = tl::shared_memory<Memory>();
  const Plan plan(M, N, tl::cdiv(K, depth), batch);
  start(memory.ring, 1, a_map, b_map, c_map);
  tl::run_roles(
      [&] {
        if (tl::warp_index() != consumer_warps || !tl::is_elected()) return;
        produce(memory.ring, plan,
                {a_map, a_batch_stride != 0, Plan::a_share(), Plan::a_sharers(), plan.a_access()},
                {b_map, b_batch_stride != 0, Plan::b_share(), Plan::b_sharers(), plan.b_access()});
      },
      [&](unsigned group) {
        consume(memory, plan, static_cast<int>(group) * own_rows, c_map, {bias, data, M, N});
      });
}

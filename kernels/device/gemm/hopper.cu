// The GEMM on Hopper. A finished tile waits in registers, already rounded, and leaves a box at a time while
// the next is being multiplied. So the tensor cores hardly pause, and the blocks' stores do not come in one
// burst.

#include <warptune/hopper.cuh>

#include "hopper_output.cuh"
#include "operands.cuh"
#include "stream_k.cuh"

constexpr int depth = 128 / sizeof(TYPE);

struct Stage {
  Operand<BM, depth, TRANSPOSE_A> a;
  Operand<BN, depth, TRANSPOSE_B> b;
};
/// The parts of B lie in a stage as one operand would.
using PartOfB = Operand<BN / b_parts, depth, TRANSPOSE_B>;
// NOLINTNEXTLINE(misc-redundant-expression): they differ only with a gate
static_assert(PartOfB::span == decltype(Stage::b)::span, "a transposed B with a gate needs a wider tile");

constexpr int stages_beside(int slots) {
  return tl::stages_that_fit<Stage>(consumer_warps * slots * sizeof(Outbox<1>));
}
// The largest tiles need the room for a fourth stage.
constexpr int slots = !has_outbox || (stages_beside(2) == 3 && stages_beside(1) == 4) ? 1 : 2;
using Ring = tl::Ring<Stage, stages_beside(slots), sharers>;
/// Registers that the epilogue and stream-K take from a waiting tile.
constexpr int spoken_for = SCALED || (STREAM_K && (BIAS || Epilogue::changes_values)) ? 16 : 0;
constexpr bool has_room_to_wait =
    has_outbox && SPLIT == 1 &&
    sizeof(Sums) + (boxes * sizeof(Box)) <= 4 * ((consumers > 2 ? 112 : 192) - spoken_for);

struct Memory {
  Outbox<slots> outboxes[consumer_warps];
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

/// TMA takes longer to fill a line with zeros than to load one. So a tile that would hang over an edge starts
/// earlier, by a multiple of `granule`.
__device__ __forceinline__ int moved_inside(int start, int length, int end, int granule) {
  return max(start - (max(start + length - end, 0) / granule * granule), 0);
}

__device__ __forceinline__ Destination destination(const Plan& plan, unsigned tile, int rows, int columns) {
  // Two tiles may store the same value only if both give it the same bits. Else the boxes above are left out.
  // NOLINTNEXTLINE(misc-redundant-expression): the defines only happen to be equal
  constexpr bool may_overlap = !STREAM_K && !SCALED && SPLIT <= 2;
  static_assert(may_overlap || BM % 16 == 0, "boxes must not straddle two tiles");
  const Place at = plan.place(tile);
  Destination to{{at.batch, at.row, at.column / b_parts}, at.row};
  if (may_overlap || has_outbox)
    to.row = moved_inside(to.row, BM, rows, !may_overlap ? 16 : TRANSPOSE_A ? 8 : 1);
  if (may_overlap) to.column = moved_inside(to.column, BN / b_parts, columns, 8);
  return to;
}

/// A constant B fills the ring before the last kernel has ended.
__device__ __forceinline__ void produce(Ring& ring, const Plan& plan, const Source& a, const Source& b,
                                        int rows, int columns, bool constant_b) {
  const auto begin = [&](const Ring::Slot& slot, const Place& at, int step) {
    slot.full.arrive_expecting(sizeof slot.stage.b +
                               (sizeof slot.stage.a / BM * (TRANSPOSE_A ? BM : plan.a_rows())));
#pragma unroll
    for (int part = 0; part < b_parts; ++part) {
      load<CLUSTER_M, TRANSPOSE_B>(reinterpret_cast<const PartOfB*>(&slot.stage.b)[part], b, at.batch,
                                   (part * columns) + at.column, step * depth, slot.full);
    }
  };
  Schedule schedule(plan);
  Piece piece = schedule.next();
  Place at = destination(plan, piece.tile, rows, columns);
  int begun = constant_b ? min(piece.steps, stages_beside(slots)) : 0;
  Ring::Writer early_writer(ring);
#pragma unroll 1
  for (int step = 0; step < begun; ++step) begin(early_writer.next(), at, piece.first_step + step);
  tl::follow_last_kernel();
  for (Ring::Writer writer(ring); piece.steps != 0;) {
#pragma unroll 1
    for (int step = piece.first_step; step < piece.first_step + piece.steps; ++step) {
      const Ring::Slot slot = writer.next();
      if (step >= piece.first_step + begun) begin(slot, at, step);
      load<CLUSTER_N, TRANSPOSE_A>(slot.stage.a, a, at.batch, at.row, step * depth, slot.full);
    }
    begun = 0;
    piece = schedule.next();
    at = destination(plan, piece.tile, rows, columns);
  }
}

/// `offset` is the warp group's, among the rows of the sums.
template <class Loaded>
__device__ __forceinline__ void multiply(Sums& sums, const Loaded& stage, int offset, bool keep) {
  if constexpr (SWAP) {
    tl::dot_async(sums, tl::part<own_rows, depth>(transpose_if<TRANSPOSE_B>(stage.b), offset, 0),
                  transpose_if<!TRANSPOSE_A>(stage.a), keep);
  } else {
    tl::dot_async(sums, tl::part<own_rows, depth>(transpose_if<TRANSPOSE_A>(stage.a), offset, 0),
                  transpose_if<!TRANSPOSE_B>(stage.b), keep);
  }
}

__device__ __forceinline__ void consume(Memory& memory, const Plan& plan, int offset, const Output& output,
                                        void* partial_sums) {
  Ring::Reader reader(memory.ring);
  Sums sums{};
  Box waiting[boxes]{};
  int waiting_boxes = 0;
  Destination to{};
  Schedule schedule(plan);
  for (Piece piece = schedule.next(); piece.steps != 0; piece = schedule.next()) {
#pragma unroll 1
    for (int step = 0; step < piece.steps; ++step) {
      const Stage& stage = reader.next();
      multiply(sums, stage, offset, step > 0);
      // A stage is released one step late, so that the next product is always queued.
      tl::wait_for_dots<1>();
      if (step > 0) reader.release();
      if constexpr (has_room_to_wait) {
        if (step >= waiting_boxes) continue;
#pragma unroll
        for (int box = 0; box < boxes; ++box) {
          if (box == step) output.send(memory.outboxes, to, box, waiting[box]);
        }
      }
    }
    to = destination(plan, piece.tile, output.rows(), output.columns());
    (SWAP ? to.column : to.row) += offset;
    output.prefetch(to);
    tl::wait_for_dots(sums);
    reader.release();
    const int rows = output.rows_within(to);
#if CLUSTER_M * CLUSTER_N > 1 && SPLIT > 1
    using Slice = tl::Accumulator<own_rows, BN / SPLIT, tl::WarpGroup>;
    output.finish_and_store(to, Plan::split_rank(), swap_slices<Slice>(sums, partial_sums, rows));
    break;
#endif
    if (!gather_split(sums, memory.ring, rows)) break;
    const bool is_whole = schedule.complete(sums, piece, partial_sums, rows);
    const int next_steps = schedule.steps_of_next();
    waiting_boxes = has_room_to_wait && is_whole && next_steps >= boxes ? boxes : 0;
    if constexpr (has_outbox && SPLIT == 1) {
      if (is_whole && next_steps == 0) {
        // The last tile has the stages for its slots, so that no box waits for another.
        static_assert(consumer_warps * sizeof(Outbox<boxes>) <= sizeof memory.ring.stages);
        tl::sync_groups<consumers>();
        output.finish_and_send(reinterpret_cast<Outbox<boxes>*>(memory.ring.stages), to, sums);
        break;
      }
    }
    if (waiting_boxes != 0) {
#pragma unroll
      for (int box = 0; box < boxes; ++box) waiting[box] = output.finish(sums, to, box);
    } else {
      if (is_whole) output.finish_and_send(memory.outboxes, to, sums);
      // The compiler cannot tell that these are not read again, and would keep their registers.
#pragma unroll
      for (Box& box : waiting) box = {};
    }
    // Likewise, since the next product ignores the sums. But stream-K would then add to a copy of them.
    if (!STREAM_K && (BIAS || SCALED || Epilogue::changes_values || !has_room_to_wait)) sums = {};
  }
  tl::wait_for_stores();
  finish();
}

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    gemm_hopper(const __grid_constant__ CUtensorMap a_map,
                const __grid_constant__ tl::TensorMap<PartOfB, CLUSTER_M> b_map,
#if C_BY_TMA
                const __grid_constant__ Outbox<1>::Map c_map,
#endif
                OUT_TYPE* c, int M, int N, int K, int batch, int64_t ldc, int64_t a_batch_stride,
                int64_t b_batch_stride, int64_t c_batch_stride, const TYPE* bias, const DATA_TYPE* data,
                const OUT_TYPE* addend, float alpha, float beta, bool constant_b, void* partial_sums) {
#ifdef PACKS_OPERANDS
  // The copy of B comes from the kernel just before.
  constant_b = false;
#endif
  auto& memory = tl::shared_memory<Memory>();
  const Plan plan(M, N, tl::cdiv(K, depth), batch);
  const Epilogue epilogue{bias, data, addend, alpha, beta, M, N / b_parts, ldc, c_batch_stride};
#if C_BY_TMA
  start(memory.ring, 1, a_map, b_map, c_map);
  const Output output(&c_map, c, epilogue);
#else
  start(memory.ring, 1, a_map, b_map);
  const Output output(nullptr, c, epilogue);
#endif
  tl::run_roles(
      [&] {
        if (tl::warp_index() != consumer_warps || !tl::is_elected()) return;
        produce(memory.ring, plan,
                {a_map, a_batch_stride != 0, Plan::a_share(), Plan::a_sharers(), plan.a_access()},
                {b_map, b_batch_stride != 0, Plan::b_share(), Plan::b_sharers(), plan.b_access()}, M,
                N / b_parts, constant_b);
      },
      [&](unsigned group) {
        tl::follow_last_kernel();
        consume(memory, plan, static_cast<int>(group) * own_rows, output, partial_sums);
      });
}

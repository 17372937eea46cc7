#pragma once

// The consumers of attention_varlen on Hopper, for keys and values that lie apart.

#include "hopper_consumer.cuh"
#include "hopper_pieces.cuh"

using Outbox = tl::Outbox<TYPE, V_DEPTH, 1>;
constexpr int other_bytes =
    2048 + (4 * consumers * sizeof(Outbox)) + (STAGES * (sizeof(Keys) + sizeof(Values)));

struct Memory {
  Outbox outboxes[4 * consumers];
  tl::Ring<Queries, tl::stages_that_fit<Queries>(other_bytes, 2)> q;
  tl::Ring<Keys, STAGES> k;
  /// The pieces lie in the padding after its barriers.
  [[no_unique_address]] tl::Ring<Values, STAGES> v;
  PieceRing pieces;

  __device__ void init() {
    q.init(4 * consumers);
    k.init(4 * consumers);
    v.init(4 * consumers);
    pieces.init((128 * consumers) + 64);
  }
};

/// Many rows are worth the way through shared memory, after which they are stored 16 bytes at a time.
class PiecesWithOutbox : public Pieces {
 public:
  __device__ PiecesWithOutbox(const Problem& problem, Memory& memory, Partial* partials, unsigned group)
      : Pieces(problem, memory.pieces, partials, static_cast<int>(64 * group)),
        problem_(problem),
        outbox_(memory.outboxes[tl::warp_index()]) {}

  __device__ __forceinline__ void send(const Work& work, const Sums& sums, const Scores::Column& factors) {
    if constexpr (BLOCKS > 0) {
      store(work, sums, factors, 0);
    } else {
      const auto row = static_cast<int>((threadIdx.x / 32 * 16) + (tl::lane_index() % 16));
      outbox_.send_rows(work.piece->rows.out_row(problem_, row), problem_.v_size, sums * factors);
    }
    release();
  }

 private:
  const Problem& problem_;
  Outbox& outbox_;
};

template <class Produce>
__device__ __forceinline__ void run_warp_groups(const Problem& problem, Memory& memory, Partial* partials,
                                                Produce produce) {
  tl::run_roles(produce, [&](unsigned group) {
    PiecesWithOutbox pieces(problem, memory, partials, group);
    Consumer(memory, pieces, group, problem.tokens).run();
  });
}

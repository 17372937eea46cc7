// Attention on Hopper, for dense tensors. A tile is queries of one head.

#include <warptune/hopper.cuh>

#define DEPTH (64 << WIDE)
#define V_DEPTH DEPTH

#include "dense_mask.cuh"
#include "hopper_consumer.cuh"
#include "hopper_schedule.cuh"

using Outbox = tl::Outbox<TYPE, DEPTH, 1>;
constexpr int other_bytes = 2048 + (4 * consumers * sizeof(Outbox));
// With a second buffer, the next queries arrive in time.
constexpr int q_stages =
    other_bytes + (2 * sizeof(Queries)) + (4 * sizeof(Keys)) < tl::max_shared_bytes ? 2 : 1;
using QueryRing = tl::Ring<Queries, q_stages>;
using KeyRing = tl::Ring<Keys, tl::stages_that_fit<Keys[2]>(other_bytes + (q_stages * sizeof(Queries)), 3)>;

struct Memory {
  Outbox outboxes[4 * consumers];
  QueryRing q;
  KeyRing k;
  KeyRing v;
};

template <class Writer>
__device__ __forceinline__ void load(Writer& writer, const CUtensorMap& map, const int (&at)[4],
                                     tl::Access how) {
  const auto [stage, full] = writer.next();
  full.arrive_expecting(sizeof stage);
  tl::tma_load(stage, map, at, full, how);
}

/// Each of three threads fills one ring, so none waits for a stage that another needs.
__device__ __forceinline__ void produce(Memory& memory, const Lengths& lengths, const CUtensorMap& q_map,
                                        const CUtensorMap& k_map, const CUtensorMap& v_map) {
  const unsigned warp = tl::warp_index() % 4;
  if (warp == 3 || !tl::is_elected()) return;
  Schedule schedule(lengths);
  if (warp == 0) {
    QueryRing::Writer writer(memory.q);
    for (Work work; schedule.next(work);)
      load(writer, q_map, {work.batch, work.head, work.row, 0}, tl::streaming);
    return;
  }
  KeyRing::Writer writer(warp == 1 ? memory.k : memory.v);
  for (Work work; schedule.next(work);) {
    const int head = work.head / (lengths.heads / lengths.kv_heads);
#pragma unroll 1
    for (int block = work.blocks - 1; block >= 0; --block)
      load(writer, warp == 1 ? k_map : v_map, {work.batch, head, block * BN, 0}, tl::plain_access);
  }
}

/// A consumer's view of the block's tiles.
class DenseTiles {
 public:
  using Work = ::Work;

  __device__ DenseTiles(const Lengths& lengths, float scale, unsigned group, Outbox& outbox,
                        const CUtensorMap& out_map)
      : lengths_(lengths),
        schedule_(lengths),
        scale_(scale * tl::log2_e),
        first_row_(static_cast<int>(64 * group)),
        outbox_(outbox),
        out_map_(out_map) {}

  __device__ __forceinline__ bool next(Work& work) { return schedule_.next(work); }
  [[nodiscard]] __device__ float scale() const { return scale_; }

  __device__ __forceinline__ void adjust(Scores& scores, const Work& work, int block) const {
    mask(scores, lengths_.keys - (block * BN),
         work.row + first_row_ + lengths_.keys - lengths_.queries - (block * BN));
  }

  __device__ __forceinline__ static Scores::Column conclude(const Work& /*work*/,
                                                            const OnlineSoftmax<Scores>& softmax) {
    return softmax.factor();
  }

  __device__ __forceinline__ void send(const Work& work, const Sums& sums, const Scores::Column& factor) {
    outbox_.send(out_map_, {work.batch, work.head, work.row + first_row_, 0}, sums * factor);
  }

 private:
  Lengths lengths_;
  Schedule schedule_;
  float scale_;
  int first_row_;
  Outbox& outbox_;
  const CUtensorMap& out_map_;
};

__global__ void __launch_bounds__(32 * NUM_WARPS, 1)
    attention_hopper(const __grid_constant__ tl::TensorMap<Queries> q_map,
                     const __grid_constant__ tl::TensorMap<Keys> k_map,
                     const __grid_constant__ tl::TensorMap<Keys> v_map,
                     const __grid_constant__ Outbox::Map out_map, int batch, int heads, int kv_heads,
                     int q_length, int kv_length, float scale) {
  auto& memory = tl::shared_memory<Memory>();
  const Lengths lengths{batch, heads, kv_heads, q_length, kv_length};
  if (tl::warp_index() == 0 && tl::is_elected()) {
    memory.q.init(4 * consumers);
    memory.k.init(4 * consumers);
    memory.v.init(4 * consumers);
  }
  __syncthreads();
  tl::follow_last_kernel();
  tl::run_roles<24>([&] { produce(memory, lengths, q_map, k_map, v_map); },
                    [&](unsigned group) {
                      DenseTiles tiles(lengths, scale, group, memory.outboxes[tl::warp_index()], out_map);
                      Consumer(memory, tiles, group, kv_length).run();
                      tl::wait_for_stores();
                    });
}

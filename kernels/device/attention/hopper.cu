// Attention on Hopper. A warp group has 64 queries. In each step it runs two products, the scores of the next
// keys and the values of the last, and then weighs the scores. The groups take turns at the tensor cores, so
// one's weighing falls into another's products. Steps run on from tile to tile.

#include <warptune/hopper.cuh>

#include "dense_mask.cuh"
#include "hopper_schedule.cuh"
#include "online_softmax.cuh"

constexpr int depth = 64 << WIDE;
constexpr int consumers = BM / 64;

/// Weighing can start while the last weights are still in use, if there are registers for both.
constexpr bool overlaps = consumers == 2 && WIDE != 0 && BN <= 128;

using Queries = tl::SharedTile<TYPE, BM, depth>;
using Keys = tl::SharedTile<TYPE, BN, depth>;
using Outbox = tl::Outbox<TYPE, depth, 1>;
constexpr int other_bytes = 2048 + (4 * consumers * sizeof(Outbox));
// With a second buffer, the next queries arrive in time.
constexpr int q_stages = other_bytes + (2 * sizeof(Queries)) + (4 * sizeof(Keys)) <= 226 * 1024 ? 2 : 1;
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

class Consumer {
  using Scores = tl::Accumulator<64, BN, tl::WarpGroup>;
  using Sums = tl::Accumulator<64, depth, tl::WarpGroup>;

 public:
  __device__ Consumer(Memory& memory, const Lengths& lengths, float scale, unsigned group)
      : lengths_(lengths),
        scale_(scale * tl::log2_e),
        first_row_(static_cast<int>(64 * group)),
        turns_(group),
        outbox_(memory.outboxes[tl::warp_index()]),
        q_(memory.q),
        k_(memory.k),
        v_(memory.v) {}

  __device__ __forceinline__ void run(const CUtensorMap& out_map) {
    Schedule schedule(lengths_);
    // Pairing tiles can leave a block with none.
    if (!schedule.next(work_)) return;
    take_queries();
    turns_.wait();
    start_scores(k_.next());
    turns_.pass();
    take_scores<0>(work_.blocks - 1);
    weights_ = softmax_.weigh(scores_, scale_);
    while (true) {
#pragma unroll 1
      for (int block = work_.blocks - 2; block >= 0; --block) {
        start_both();
        take_scores<1>(block);
        if (!overlaps) finish_values();
        const auto weights = softmax_.weigh(scores_, scale_);
        if (overlaps) finish_values();
        take_weights(weights);
        softmax_.rescale(sums_);
      }
      const Work done = work_;
      const auto factor = softmax_.factor();
      if (!schedule.next(work_)) {
        start_values();
        tl::wait_for_dots(sums_);
        send(out_map, done, factor);
        break;
      }
      take_queries();
      start_both();
      take_scores<1>(work_.blocks - 1);
      finish_values();
      send(out_map, done, factor);
      softmax_ = {};
      weights_ = softmax_.weigh(scores_, scale_);
      sums_ = {};
    }
    tl::wait_for_stores();
  }

 private:
  __device__ __forceinline__ void take_queries() { queries_ = tl::part<64, depth>(q_.next(), first_row_, 0); }

  __device__ __forceinline__ void take_weights(const Scores::Of<TYPE>& weights) {
    weights_ = weights;
    if (!overlaps) return;
    // The assembler would give both the same registers, and then serialise the products. It cannot see that
    // this is 0.
    const int zero = lengths_.keys >> 31;
#pragma unroll
    for (auto& row : weights_.values) {
#pragma unroll
      for (uint32_t& pair : row) pair += zero;
    }
  }

  __device__ __forceinline__ void start_scores(const Keys& keys) {
    tl::dot_async(scores_, queries_, tl::transpose(keys), false);
  }
  __device__ __forceinline__ void start_values() { tl::dot_async(sums_, weights_, v_.next()); }

  __device__ __forceinline__ void start_both() {
    const Keys& keys = k_.next();
    turns_.wait();
    start_scores(keys);
    start_values();
    turns_.pass();
  }

  template <int Pending>
  __device__ __forceinline__ void take_scores(int block) {
    tl::wait_for_dots<Pending>(scores_);
    k_.release();
    if (block == 0) q_.release();
    mask(scores_, lengths_.keys - (block * BN),
         work_.row + first_row_ + lengths_.keys - lengths_.queries - (block * BN));
  }

  __device__ __forceinline__ void finish_values() {
    tl::wait_for_dots(sums_);
    v_.release();
  }

  __device__ __forceinline__ void send(const CUtensorMap& out_map, const Work& done,
                                       const Scores::Column& factor) {
    outbox_.send(out_map, {done.batch, done.head, done.row + first_row_, 0}, sums_ * factor);
  }

  Lengths lengths_;
  float scale_;
  int first_row_;
  tl::Turns<consumers> turns_;
  Outbox& outbox_;
  QueryRing::Reader q_;
  KeyRing::Reader k_;
  KeyRing::Reader v_;
  Work work_{};
  decltype(tl::part<64, depth>(*static_cast<Queries*>(nullptr), 0, 0)) queries_{};
  OnlineSoftmax<Scores> softmax_;
  Scores scores_{};
  Scores::Of<TYPE> weights_{};
  Sums sums_{};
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
                    [&](unsigned group) { Consumer(memory, lengths, scale, group).run(out_map); });
}

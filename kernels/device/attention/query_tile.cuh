#pragma once

// Takes a tile through a stretch of its sequence's keys, BN at a step, on any device. All warps load,
// multiply and weigh in turn.

#include "tile_rows.cuh"

constexpr bool may_use_wgmma = BM >= 64;
constexpr bool is_fp8 = sizeof(KV_TYPE) == 1;

/// With LATENT, the values are the keys' first columns.
template <class Element>
struct KeysAndValues {
  tl::SharedTile<Element, BN, DEPTH> k;
#if LATENT
  [[nodiscard]] __device__ auto values() const {
    constexpr int span = decltype(k)::span;
    return tl::SharedPart<Element, BN, V_DEPTH, span, BN * span, false>{k.bytes};
  }
#else
  tl::SharedTile<Element, BN, V_DEPTH> v;
  [[nodiscard]] __device__ auto values() const { return v.whole(); }
#endif
};

struct Memory {
  tl::SharedTile<TYPE, BM, DEPTH> q;
  KeysAndValues<KV_TYPE> stages[STAGES];
};

struct MemoryForFp8 : Memory {
  KeysAndValues<TYPE> widened;
};

class QueryTile {
  using Scores = tl::Accumulator<BM, BN>;

 public:
  using Sums = tl::Accumulator<BM, V_DEPTH>;

  __device__ QueryTile(const Problem& problem, const TileRows& rows) : problem_(problem), rows_(rows) {}

  /// Takes at least one step. Afterwards, `sums` has the weighted values of these keys, and `masses` their
  /// weights.
  __device__ __forceinline__ void attend(int first_key, int steps, bool is_streaming = false) {
    auto& memory = tl::shared_memory<tl::detail::Choose<is_fp8, MemoryForFp8, Memory>>();
    const int own_key = first_key + tl::copied_row<BN>();
    int page = problem_.page_of(rows_.sequence, own_key);
    // Only indices have been read so far.
    tl::follow_last_kernel();
    // An earlier tile's queries may still be in use.
    __syncthreads();
    tl::copy_rows_async(memory.q, rows_.q_row(problem_, tl::copied_row<BM>()), problem_.head_size);
    tl::pipeline<tl::Block, may_use_wgmma>(
        memory.stages, steps,
        [&](const KeysAndValues<KV_TYPE>& stage, int step) {
          const int key = own_key + (step * BN);
          is_streaming ? fetch<tl::streaming>(stage, page, key) : fetch<tl::plain_access>(stage, page, key);
          // A step ahead, so that nothing waits for the table.
          page = problem_.page_of(rows_.sequence, key + BN);
        },
        [&](const KeysAndValues<KV_TYPE>& stage, int step) {
          take(memory.q, widened(memory, stage), first_key + (step * BN));
        });
    masses = masses_of(softmax_);
  }

  /// For when the steps covered all keys.
  __device__ __forceinline__ void store() const {
    rows_.store(problem_, sums, rows_.conclude(problem_, masses, 0), 0);
  }

  Sums sums{};
  Scores::Column::Of<Mass> masses{};

 private:
  template <unsigned How>
  __device__ __forceinline__ void fetch(const KeysAndValues<KV_TYPE>& stage, int page, int key) const {
    const bool exists = problem_.has_page(page);
    const int place = problem_.place_in_page(rows_.sequence, key);
    tl::copy_rows_async<How>(stage.k,
                             exists ? problem_.k + problem_.of_k(page, place, rows_.kv_head) : nullptr,
                             problem_.head_size);
    if constexpr (!LATENT) {
      tl::copy_rows_async<How>(stage.values(),
                               exists ? problem_.v + problem_.of_v(page, place, rows_.kv_head) : nullptr,
                               problem_.v_size);
    }
  }

  template <class Shared, class Stage>
  __device__ __forceinline__ static const KeysAndValues<TYPE>& widened(Shared& memory, const Stage& stage) {
    if constexpr (is_fp8) {
      tl::store(memory.widened.k, tl::load<tl::Tile<KV_TYPE, BN, DEPTH>>(stage.k));
      if constexpr (!LATENT)
        tl::store(memory.widened.values(), tl::load<tl::Tile<KV_TYPE, BN, V_DEPTH>>(stage.values()));
      tl::sync<tl::Block, may_use_wgmma>();
      return memory.widened;
    } else {
      return stage;
    }
  }

  template <class Queries>
  __device__ __forceinline__ void take(const Queries& queries, const KeysAndValues<TYPE>& stage, int first) {
    Scores scores{};
    tl::dot(scores, queries, tl::transpose(stage.k));
    rows_.score(problem_, scores, 0, first);
    if (first < rows_.first_visible(problem_, BM) || first + BN > rows_.end_of_visible(problem_, 0))
      rows_.mask(problem_, scores, 0, first);
    const auto weights = softmax_.weigh(scores, 1);
    softmax_.rescale(sums);
    tl::dot(sums, weights, stage.values());
  }

  const Problem& problem_;
  TileRows rows_;
  OnlineSoftmax<Scores> softmax_;
};

#pragma once

// Takes BM rows through a stretch of one sequence's keys, BN at a step. A row is one head of one query, and
// the heads that share their keys are neighbours, so each key is loaded once for all of them.

#include "online_softmax.cuh"
#include "problem.cuh"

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

/// A sum of weights, as total * 2^shift. A logarithm alone would lose the total beside a huge shift.
struct alignas(8) Mass {
  float shift = -3.4028235e38F;
  float total = 0;

  [[nodiscard]] __device__ float total_at(float higher_shift) const {
    return total * tl::fast_exp2(shift - higher_shift);
  }

  [[nodiscard]] __device__ Mass with_sink(const Problem& problem, int head) const {
    if (problem.sinks == nullptr) return *this;
    const Mass sink{problem.sinks[head] * tl::log2_e, 1};
    const float higher = fmaxf(shift, sink.shift);
    return {higher, total_at(higher) + sink.total_at(higher)};
  }

  /// What a sum of weighted values at this mass's shift is multiplied by, to give its part of `whole`'s
  /// output.
  [[nodiscard]] __device__ float factor_in(const Mass& whole) const {
    return whole.total == 0 ? 0 : __fdividef(tl::fast_exp2(shift - whole.shift), whole.total);
  }

  [[nodiscard]] __device__ float log() const { return (shift + log2f(total)) / tl::log2_e; }
};

class QueryTile {
  using Scores = tl::Accumulator<BM, BN>;

 public:
  using Sums = tl::Accumulator<BM, V_DEPTH>;

  /// `tile` counts the sequence's tiles for one head of k.
  __device__ QueryTile(const Problem& problem, const Sequence& sequence, int kv_head, int tile)
      : problem_(problem),
        sequence_(sequence),
        kv_head_(kv_head),
        first_row_(tile * BM),
        rows_(min((sequence.queries * problem.group()) - first_row_, BM)) {}

  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ int first_visible() const { return problem_.first_visible(sequence_, query(0)); }
  [[nodiscard]] __device__ int end_of_visible() const {
    return problem_.end_of_visible(sequence_, query(BM));
  }

  /// Takes at least one step. Afterwards, `sums` has the weighted values of these keys, and `masses` their
  /// weights.
  __device__ __forceinline__ void attend(int first_key, int steps, bool is_streaming = false) {
    auto& memory = tl::shared_memory<tl::detail::Choose<is_fp8, MemoryForFp8, Memory>>();
    const int own_key = first_key + tl::copied_row<BN>();
    int page = problem_.page_of(sequence_, own_key);
    const int own_row = tl::copied_row<BM>();
    // An earlier tile's queries may still be in use.
    __syncthreads();
    tl::copy_rows_async(memory.q,
                        own_row < rows_ ? problem_.q_row(sequence_, query(own_row), head(own_row)) : nullptr,
                        problem_.head_size);
    tl::pipeline<tl::Block, may_use_wgmma>(
        memory.stages, steps,
        [&](const KeysAndValues<KV_TYPE>& stage, int step) {
          const int key = own_key + (step * BN);
          is_streaming ? fetch<tl::streaming>(stage, page, key) : fetch<tl::plain_access>(stage, page, key);
          // A step ahead, so that nothing waits for the table.
          page = problem_.page_of(sequence_, key + BN);
        },
        [&](const KeysAndValues<KV_TYPE>& stage, int step) {
          take(memory.q, widened(memory, stage), first_key + (step * BN));
        });
    masses = tl::map([](float shift, float total) { return Mass{shift, total}; }, softmax_.shifts(),
                     softmax_.totals());
  }

  /// For when the steps covered all keys.
  __device__ __forceinline__ void store() const {
#pragma unroll
    for (int down = 0; down < Sums::own_rows; ++down) {
      const int row = Sums::row(down);
      if (row >= rows_) continue;
      const Mass whole = masses.own(down, 0).with_sink(problem_, head(row));
      const float factor = masses.own(down, 0).factor_in(whole) * problem_.v_scale;
      TYPE* const out = problem_.out_row(sequence_, query(row), head(row));
#pragma unroll
      for (int across = 0; across < Sums::own_columns; across += 2) {
        if (Sums::column(across) >= problem_.v_size) continue;
        *reinterpret_cast<uint32_t*>(out + Sums::column(across)) = tl::detail::round_pair<TYPE>(
            factor * sums.own(down, across), factor * sums.own(down, across + 1));
      }
      if (problem_.lse != nullptr && Sums::column(0) == 0)
        problem_.lse_of(sequence_, query(row), head(row)) = whole.log();
    }
  }

  Sums sums{};
  Scores::Column::Of<Mass> masses{};

 private:
  /// A row past the last counts as the last, so that no row is masked for good, which is slow.
  [[nodiscard]] __device__ int query(int row) const {
    return (first_row_ + min(row, rows_ - 1)) / problem_.group();
  }
  [[nodiscard]] __device__ int head(int row) const {
    return (kv_head_ * problem_.group()) + ((first_row_ + row) % problem_.group());
  }

  template <unsigned How>
  __device__ __forceinline__ void fetch(const KeysAndValues<KV_TYPE>& stage, int page, int key) const {
    const bool exists = problem_.has_page(page);
    const int place = problem_.place_in_page(sequence_, key);
    tl::copy_rows_async<How>(stage.k, exists ? problem_.k + problem_.of_k(page, place, kv_head_) : nullptr,
                             problem_.head_size);
    if constexpr (!LATENT) {
      tl::copy_rows_async<How>(stage.values(),
                               exists ? problem_.v + problem_.of_v(page, place, kv_head_) : nullptr,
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
    const auto rows = tl::row_indices<Scores>();
    const auto keys = tl::column_indices<Scores>() + first;
    if constexpr (Problem::changes_scores) {
      scores = tl::map(
          [&](float score, int row_query, int row_head, int key) {
            return problem_.changed(score * problem_.scale, sequence_, row_query, row_head, key) * tl::log2_e;
          },
          scores, tl::map([&](int row) { return query(row); }, rows),
          tl::map([&](int row) { return head(row); }, rows), keys);
    } else {
      scores *= problem_.scale * tl::log2_e;
    }
    if (first < problem_.first_visible(sequence_, query(BM)) ||
        first + BN > problem_.end_of_visible(sequence_, query(0))) {
      const auto starts =
          tl::map([&](int row) { return problem_.first_visible(sequence_, query(row)); }, rows);
      const auto ends =
          tl::map([&](int row) { return problem_.end_of_visible(sequence_, query(row)); }, rows);
      scores = tl::where(keys >= starts && keys < ends, scores, -INFINITY);
    }
    const auto weights = softmax_.weigh(scores, 1);
    softmax_.rescale(sums);
    tl::dot(sums, weights, stage.values());
  }

  const Problem& problem_;
  Sequence sequence_;
  int kv_head_;
  int first_row_;
  int rows_;
  OnlineSoftmax<Scores> softmax_;
};

#pragma once

// A tile's BM rows. A row is one head of one query, and the heads that share their keys are neighbours, so
// each key is loaded once for all of them.

#include "online_softmax.cuh"
#include "problem.cuh"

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

template <class Scores>
__device__ __forceinline__ auto masses_of(const OnlineSoftmax<Scores>& softmax) {
  return tl::map([](float shift, float total) { return Mass{shift, total}; }, softmax.shifts(),
                 softmax.totals());
}

/// The functions that take a tile in registers are told the row and the key or column at which it starts.
struct TileRows {
  Sequence sequence;
  int kv_head;
  int first;
  int count;

  /// `tile` counts the sequence's tiles for one head of k.
  __device__ static TileRows of(const Problem& problem, const Sequence& sequence, int kv_head, int tile) {
    return {sequence, kv_head, tile * BM, min((sequence.queries * problem.group()) - (tile * BM), BM)};
  }

  /// A row past the last counts as the last, so that no row is masked for good, which is slow.
  [[nodiscard]] __device__ int query(const Problem& problem, int row) const {
    return static_cast<unsigned>(first + min(row, count - 1)) / static_cast<unsigned>(problem.group());
  }
  [[nodiscard]] __device__ int head(const Problem& problem, int row) const {
    return (kv_head * problem.group()) + (static_cast<unsigned>(first + row) % problem.group());
  }

  [[nodiscard]] __device__ int first_visible(const Problem& problem, int row) const {
    return problem.first_visible(sequence, query(problem, row));
  }
  [[nodiscard]] __device__ int end_of_visible(const Problem& problem, int row) const {
    return problem.end_of_visible(sequence, query(problem, row));
  }

  /// Null past the last row.
  [[nodiscard]] __device__ const TYPE* q_row(const Problem& problem, int row) const {
    return row < count ? problem.q_row(sequence, query(problem, row), head(problem, row)) : nullptr;
  }
  [[nodiscard]] __device__ TYPE* out_row(const Problem& problem, int row) const {
    return row < count ? problem.out_row(sequence, query(problem, row), head(problem, row)) : nullptr;
  }

  /// Scales products, changes them as the call asks, and takes them to base 2.
  template <class Scores>
  __device__ __forceinline__ void score(const Problem& problem, Scores& scores, int top,
                                        int first_key) const {
    if constexpr (Problem::changes_scores) {
      const auto rows = tl::row_indices<Scores>() + top;
      scores = tl::map(
          [&](float score, int row_query, int row_head, int key) {
            return problem.changed(score * problem.scale, sequence, row_query, row_head, key) * tl::log2_e;
          },
          scores, tl::map([&](int row) { return query(problem, row); }, rows),
          tl::map([&](int row) { return head(problem, row); }, rows),
          tl::column_indices<Scores>() + first_key);
    } else {
      scores *= problem.scale * tl::log2_e;
    }
  }

  /// Hides the keys that a row does not see.
  template <class Scores>
  __device__ __forceinline__ void mask(const Problem& problem, Scores& scores, int top, int first_key) const {
    const auto queries =
        tl::map([&](int row) { return query(problem, top + row); }, tl::row_indices<Scores>());
    // From the thread's first column, so that the others are constants.
    const auto keys = tl::column_indices<Scores>() - Scores::column(0);
    const int origin = first_key + Scores::column(0);
    const auto ends =
        tl::map([&](int each) { return problem.end_of_visible(sequence, each) - origin; }, queries);
    scores = tl::where(keys < ends, scores, -INFINITY);
    if (problem.window <= 0) return;
    const auto starts =
        tl::map([&](int each) { return problem.first_visible(sequence, each) - origin; }, queries);
    scores = tl::where(keys >= starts, scores, -INFINITY);
  }

  /// For the masses of all keys. Writes the log-sum-exps, and gives what the sums are to be multiplied by.
  template <class Masses>
  __device__ __forceinline__ auto conclude(const Problem& problem, const Masses& masses, int top) const {
    return tl::map(
        [&](const Mass& mass, int row) {
          if (problem.sinks == nullptr && problem.lse == nullptr)
            return mass.factor_in(mass) * problem.v_scale;
          const Mass whole = mass.with_sink(problem, head(problem, row));
          if (problem.lse != nullptr && row < count && Masses::is_original())
            problem.lse_of(sequence, query(problem, row), head(problem, row)) = whole.log();
          return mass.factor_in(whole) * problem.v_scale;
        },
        masses, tl::row_indices<Masses>() + top);
  }

  template <class Sums>
  __device__ __forceinline__ void store(const Problem& problem, const Sums& sums,
                                        const typename Sums::Column& factors, int left) const {
#pragma unroll
    for (int down = 0; down < Sums::own_rows; ++down) {
      if (Sums::row(down) >= count) continue;
      TYPE* const out = out_row(problem, Sums::row(down)) + left + Sums::column(0);
      const int columns = problem.v_size - left - Sums::column(0);
#pragma unroll
      for (int across = 0; across < Sums::own_columns; across += 2) {
        const int column = Sums::column(across) - Sums::column(0);
        if (column >= columns) continue;
        *reinterpret_cast<uint32_t*>(out + column) = tl::detail::round_pair<TYPE>(
            factors.own(down, 0) * sums.own(down, across), factors.own(down, 0) * sums.own(down, across + 1));
      }
    }
  }
};

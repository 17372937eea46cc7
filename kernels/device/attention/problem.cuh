#pragma once

// A batch of sequences that have their own lengths, and whose keys may lie in pages. Every index that comes
// from the device's memory is clamped here, so no other code has to doubt one.

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

// A kernel takes ATTENTION_PARAMETERS, and gathers them with ATTENTION_PROBLEM.
#if DENSE
#include "dense_parameters.cuh"
#else
#include "varlen_parameters.cuh"
#endif

/// In elements. The outer axis counts the sequences of a dense tensor, or a cache's pages.
struct Strides {
  int64_t outer;
  int64_t position;
  int64_t head;

  __device__ int64_t operator()(int64_t at_outer, int64_t at_position, int64_t at_head) const {
    return (at_outer * outer) + (at_position * position) + (at_head * head);
  }
};

struct Sequence {
  int index;
  /// Along q's positions.
  int first_query;
  int queries;
  /// In the page table, or if there is none, along the positions of its page.
  int64_t first_key;
  int keys;

  /// A query's place among the keys. The last query is the last key.
  [[nodiscard]] __device__ int position(int query) const { return keys - queries + query; }
};

struct Problem {
  static constexpr int most_keys = 1 << 30;

  const TYPE* q;
  const KV_TYPE* k;
  const KV_TYPE* v;
  TYPE* out;
  Strides of_q, of_k, of_v, of_out;
  int batch, tokens, max_q_length, heads, kv_heads, head_size, v_size, pages, page_size;
  bool causal;
  float scale;
  float v_scale = 1;
  int window = 0;
  float cap = 0;
  const int* lengths = nullptr;
  const int* q_starts = nullptr;
  const int* kv_starts = nullptr;
  const int* table = nullptr;
  const int* table_starts = nullptr;
  int table_width = 0;
  const BIAS_TYPE* bias = nullptr;
  Strides of_bias{};
  int bias_rows = 0;
  int bias_columns = 0;
  const float* sinks = nullptr;
  float* lse = nullptr;
  const DATA_TYPE* data = nullptr;
  /// The last kernel writes no length, start or page number.
  bool constant_indices = true;

  /// The query heads that share a head of k and v.
  [[nodiscard]] __device__ int group() const { return heads / kv_heads; }

  [[nodiscard]] __device__ int first_token(int index) const {
    return q_starts != nullptr ? clamp(q_starts[index], 0, tokens) : index * (tokens / batch);
  }

  [[nodiscard]] __device__ __forceinline__ Sequence sequence(int index) const {
    const int first = first_token(index);
    Sequence own{.index = index,
                 .first_query = DENSE ? 0 : first,
                 .queries = clamp(first_token(index + 1) - first, 0, max_q_length),
                 .first_key = 0};
    int64_t room = page_size;
    if (table_starts != nullptr) {
      own.first_key = clamp(table_starts[index], 0, table_width);
      room *= clamp(table_starts[index + 1], 0, table_width) - own.first_key;
    } else if (table != nullptr) {
      own.first_key = int64_t{index} * table_width;
      room *= table_width;
    } else if (kv_starts != nullptr) {
      own.first_key = clamp(kv_starts[index], 0, page_size);
      room = clamp(kv_starts[index + 1], 0, page_size) - own.first_key;
    }
    own.keys = clamp(lengths != nullptr ? lengths[index] : most_keys, 0,
                     static_cast<int>(max(min(room, int64_t{most_keys}), int64_t{0})));
    return own;
  }

  /// The keys that a query sees are from `first_visible` up to `end_of_visible`.
  [[nodiscard]] __device__ int first_visible(const Sequence& own, int query) const {
    return window > 0 ? max(own.position(query) + 1, window) - window : 0;
  }
  [[nodiscard]] __device__ int end_of_visible(const Sequence& own, int query) const {
    return causal ? max(own.position(query) + 1, 0) : own.keys;
  }

  /// Not checked yet, so that the load need not be waited for. -1 past the sequence's end.
  [[nodiscard]] __device__ int page_of(const Sequence& own, int key) const {
    if (key >= own.keys) return -1;
    if (table != nullptr) return table[own.first_key + (key / page_size)];
    return kv_starts != nullptr ? 0 : own.index;
  }
  [[nodiscard]] __device__ bool has_page(int page) const { return page >= 0 && page < pages; }
  [[nodiscard]] __device__ int place_in_page(const Sequence& own, int key) const {
    return table != nullptr ? key % page_size : static_cast<int>(own.first_key) + key;
  }

  [[nodiscard]] __device__ const TYPE* q_row(const Sequence& own, int query, int head) const {
    return q + of_q(own.index, own.first_query + query, head);
  }
  [[nodiscard]] __device__ TYPE* out_row(const Sequence& own, int query, int head) const {
    return out + of_out(own.index, own.first_query + query, head);
  }
  [[nodiscard]] __device__ float& lse_of(const Sequence& own, int query, int head) const {
    return lse[(int64_t{own.first_query + query} * heads) + head];
  }

#ifdef SCORE
  static constexpr bool changes_scores = true;
#else
  static constexpr bool changes_scores = CAPPED || BIASED;
#endif

  /// What becomes of a scaled score `x`.
  [[nodiscard]] __device__ __forceinline__ float changed(float x, const Sequence& own, int row, int head,
                                                         int key) const {
    if (CAPPED) x = cap - (2 * cap * __fdividef(1, 1 + tl::fast_exp(__fdividef(2 * x, cap))));
#ifdef SCORE
    // It may read `data` by these, so they must not run past the edges.
    [[maybe_unused]] const int sequence = own.index;
    [[maybe_unused]] const int query = max(own.position(row), 0);
    key = max(min(key, own.keys - 1), 0);
    x = (SCORE);
#endif
    if (!BIASED) return x;
    if (key >= bias_columns || (bias_rows != 1 && row >= bias_rows)) return -INFINITY;
    return with_bias(x, bias[of_bias(own.index, row, head) + key]);
  }

 private:
  __device__ static int clamp(int value, int low, int high) { return min(max(value, low), high); }

  __device__ static float with_bias(float x, bool is_visible) { return is_visible ? x : -INFINITY; }
  template <class Number>
  __device__ static float with_bias(float x, Number addend) {
    return x + static_cast<float>(addend);
  }
};

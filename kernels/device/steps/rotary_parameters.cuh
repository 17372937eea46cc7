#pragma once

// The parameters of rotary_append.toml.
#define ROTARY_PARAMETERS                                                                                   \
  const TYPE *q, const TYPE *k, const TYPE *v, const INDEX *positions, const float *cos_sin,                \
      const INDEX *slots, KV_TYPE *k_cache, KV_TYPE *v_cache, TYPE *q_out, [[maybe_unused]] int64_t tokens, \
      int heads, int kv_heads, int head_size, int v_size, int64_t most_positions, int rotary_size,          \
      int64_t pages, int page_size, int64_t q_head_stride, int64_t q_stride, int64_t k_head_stride,         \
      int64_t k_stride, int64_t v_head_stride, int64_t v_stride, int64_t k_cache_head_stride,               \
      int64_t k_cache_stride, int64_t k_cache_page_stride, int64_t v_cache_head_stride,                     \
      int64_t v_cache_stride, int64_t v_cache_page_stride, bool interleaved, float k_scale, float v_scale

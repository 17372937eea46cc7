#pragma once

#include "projection_operands.cuh"

// The parameters of gemv_rotary_append.toml.
#define GEMV_ROTARY_PARAMETERS                                                                               \
  PROJECTION_PARAMETERS, const INDEX *positions, const float *cos_sin, const INDEX *slots, KV_TYPE *k_cache, \
      KV_TYPE *v_cache, TYPE *q_out, int kv_heads, int head_size, int64_t most_positions, int rotary_size,   \
      int64_t pages, int page_size, int64_t k_cache_head_stride, int64_t k_cache_stride,                     \
      int64_t k_cache_page_stride, int64_t v_cache_head_stride, int64_t v_cache_stride,                      \
      int64_t v_cache_page_stride, bool interleaved, float k_scale, float v_scale

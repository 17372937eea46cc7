#pragma once

// The parameters of attention.toml. Each sequence's keys are one page.

#define KV_TYPE TYPE
#define BIAS_TYPE float
#define DATA_TYPE float
#define DEPTH (64 << WIDE)
#define V_DEPTH DEPTH
#define LATENT 0
#define CAPPED 0
#define BIASED 0

#define ATTENTION_PARAMETERS                                                                                \
  const TYPE *q, const TYPE *k, const TYPE *v, TYPE *out, int batch, int heads, int kv_heads, int q_length, \
      int kv_length, int head_size, float scale, int64_t q_batch_stride, int64_t q_head_stride,             \
      int64_t q_stride, int64_t kv_batch_stride, int64_t kv_head_stride, int64_t kv_stride,                 \
      int64_t out_batch_stride, int64_t out_head_stride, int64_t out_stride

#define ATTENTION_PROBLEM                                                                                  \
  Problem {                                                                                                \
    .q = q, .k = k, .v = v, .out = out, .of_q = {q_batch_stride, q_stride, q_head_stride},                 \
    .of_k = {kv_batch_stride, kv_stride, kv_head_stride},                                                  \
    .of_v = {kv_batch_stride, kv_stride, kv_head_stride},                                                  \
    .of_out = {out_batch_stride, out_stride, out_head_stride}, .batch = batch, .tokens = batch * q_length, \
    .max_q_length = q_length, .heads = heads, .kv_heads = kv_heads, .head_size = head_size,                \
    .v_size = head_size, .pages = batch, .page_size = kv_length, .causal = CAUSAL, .scale = scale          \
  }

#pragma once

// The parameters of attention_varlen.toml.

#define DENSE 0
#define DEPTH (64 * K_PANELS)
#define V_DEPTH (64 * V_PANELS)

#define ATTENTION_PARAMETERS                                                                                 \
  const TYPE *q, const KV_TYPE *k, const KV_TYPE *v, TYPE *out, const int *lengths, const int *table,        \
      const int *table_starts, const int *q_starts, const int *kv_starts, const BIAS_TYPE *bias,             \
      const float *sinks, float *lse, const DATA_TYPE *data, int batch, int tokens, int heads, int kv_heads, \
      int head_size, int v_size, int pages, int page_size, int table_width, int bias_batch, int bias_heads,  \
      int bias_rows, int bias_columns, int64_t q_stride, int64_t q_head_stride, int64_t k_page_stride,       \
      int64_t k_stride, int64_t k_head_stride, int64_t v_page_stride, int64_t v_stride,                      \
      int64_t v_head_stride, int64_t out_stride, int64_t out_head_stride, int64_t bias_batch_stride,         \
      int64_t bias_head_stride, int64_t bias_stride, bool causal, float scale, int window, float cap,        \
      float k_scale, float v_scale, int max_q_length, bool constant_indices

#define ATTENTION_PROBLEM                                                                                 \
  Problem {                                                                                               \
    .q = q, .k = k, .v = v, .out = out, .of_q = {0, q_stride, q_head_stride},                             \
    .of_k = {k_page_stride, k_stride, k_head_stride}, .of_v = {v_page_stride, v_stride, v_head_stride},   \
    .of_out = {0, out_stride, out_head_stride}, .batch = batch, .tokens = tokens,                         \
    .max_q_length = max_q_length, .heads = heads, .kv_heads = kv_heads, .head_size = head_size,           \
    .v_size = v_size, .pages = pages, .page_size = page_size, .causal = causal, .scale = scale * k_scale, \
    .v_scale = v_scale, .window = window, .cap = cap, .lengths = lengths, .q_starts = q_starts,           \
    .kv_starts = kv_starts, .table = table, .table_starts = table_starts, .table_width = table_width,     \
    .bias = bias,                                                                                         \
    .of_bias = {bias_batch == 1 ? 0 : bias_batch_stride, bias_rows == 1 ? 0 : bias_stride,                \
                bias_heads == 1 ? 0 : bias_head_stride},                                                  \
    .bias_rows = bias_rows, .bias_columns = bias_columns, .sinks = sinks, .lse = lse, .data = data,       \
    .constant_indices = constant_indices                                                                  \
  }

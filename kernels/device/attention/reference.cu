// What the tuner checks attention against. A thread makes up to 64 outputs of one query, key by key, in fp32.

constexpr int depth = 64 << WIDE;

__global__ void attention_reference(const TYPE* q, const TYPE* k, const TYPE* v, TYPE* out, int heads,
                                    int kv_heads, int q_length, int kv_length, int head_size, float scale,
                                    int64_t q_batch_stride, int64_t q_head_stride, int64_t q_stride,
                                    int64_t kv_batch_stride, int64_t kv_head_stride, int64_t kv_stride,
                                    int64_t out_batch_stride, int64_t out_head_stride, int64_t out_stride) {
  constexpr int slab = 32;
  __shared__ __align__(16) float keys[slab][depth];
  __shared__ __align__(16) float values[slab][64];
  const int tiles = (q_length + 127) / 128;
  const int top = static_cast<int>(blockIdx.x % tiles) * 128;
  const int row = top + static_cast<int>(threadIdx.x);
  const int64_t head = blockIdx.x / tiles % heads;
  const int64_t batch = blockIdx.x / tiles / heads;
  const int left = static_cast<int>(blockIdx.y) * 64;
  const int64_t kv_start = (batch * kv_batch_stride) + (head / (heads / kv_heads) * kv_head_stride);
  const auto visible_to = [&](int query) {
    return CAUSAL ? min(kv_length, query + 1 + kv_length - q_length) : kv_length;
  };

  float query[depth];
  q += (batch * q_batch_stride) + (head * q_head_stride) + (row * q_stride);
#pragma unroll
  for (int index = 0; index < depth; ++index)
    query[index] = row < q_length && index < head_size ? float(q[index]) : 0;
  float sums[64] = {};
  float total = 0;
  float largest = -INFINITY;
  for (int first = 0; first < visible_to(top + 127); first += slab) {
    __syncthreads();
    for (int index = static_cast<int>(threadIdx.x); index < slab * depth; index += 128) {
      const int key = index / depth;
      const int along = index % depth;
      const int64_t at = kv_start + ((first + key) * kv_stride) + along;
      keys[key][along] = first + key < kv_length && along < head_size ? float(k[at]) : 0;
      if (along < 64)
        values[key][along] = first + key < kv_length && left + along < head_size ? float(v[at + left]) : 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int key = 0; key < min(slab, visible_to(row) - first); ++key) {
      float parts[4] = {};
#pragma unroll
      for (int index = 0; index < depth; ++index) parts[index % 4] += query[index] * keys[key][index];
      const float score = __fmul_rn(parts[0] + parts[1] + parts[2] + parts[3], scale);
      if (score == -INFINITY) continue;
      const float shift = fmaxf(largest, score);
      const float kept = expf(largest - shift);
      const float weight = expf(score - shift);
      largest = shift;
      total = (total * kept) + weight;
#pragma unroll
      for (int index = 0; index < 64; ++index)
        sums[index] = (sums[index] * kept) + (weight * values[key][index]);
    }
  }
  out += (batch * out_batch_stride) + (head * out_head_stride) + (row * out_stride) + left;
#pragma unroll
  for (int index = 0; index < 64; ++index) {
    if (row < q_length && left + index < head_size) out[index] = TYPE(total == 0 ? 0 : sums[index] / total);
  }
}

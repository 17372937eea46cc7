// What the tuner checks rotary_append against. A block takes a token, and a thread one of its heads.

#include "rotary_parameters.cuh"

__global__ void rotary_reference(ROTARY_PARAMETERS) {
  const int64_t token = blockIdx.x;
  const int64_t position = positions[token];
  const int64_t slot = slots[token];
  const int half = rotary_size / 2;
  const auto rotated = [&](const TYPE* head, int index) {
    if (index >= rotary_size || position < 0 || position >= most_positions) return float(head[index]);
    const float* angles = cos_sin + (position * rotary_size) + (interleaved ? index / 2 : index % half);
    const int other = interleaved ? index ^ 1 : (index + half) % rotary_size;
    return (float(head[index]) * angles[0]) +
           (float(head[other]) * (other > index ? -angles[half] : angles[half]));
  };
  for (int64_t head = threadIdx.x; head < heads; head += blockDim.x) {
    const TYPE* from = q + (token * q_stride) + (head * q_head_stride);
    TYPE* to = q_out + (((token * heads) + head) * head_size);
    for (int index = 0; index < head_size; ++index) {
      // Both of a pair at once, since `to` may be `from`.
      const int other = index >= rotary_size ? index : interleaved ? index ^ 1 : (index + half) % rotary_size;
      if (other < index) continue;
      const float second = rotated(from, other);
      to[index] = TYPE(rotated(from, index));
      to[other] = TYPE(second);
    }
  }
  if (slot < 0 || slot >= pages * page_size) return;
  const int64_t page = slot / page_size;
  const int64_t place = slot % page_size;
  for (int64_t head = threadIdx.x; head < kv_heads; head += blockDim.x) {
    for (int index = 0; index < head_size; ++index) {
      k_cache[(page * k_cache_page_stride) + (place * k_cache_stride) + (head * k_cache_head_stride) +
              index] = KV_TYPE(rotated(k + (token * k_stride) + (head * k_head_stride), index) / k_scale);
    }
    for (int index = 0; index < v_size; ++index) {
      v_cache[(page * v_cache_page_stride) + (place * v_cache_stride) + (head * v_cache_head_stride) +
              index] = KV_TYPE(float(v[(token * v_stride) + (head * v_head_stride) + index]) / v_scale);
    }
  }
}

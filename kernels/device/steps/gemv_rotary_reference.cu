// What the tuner checks gemv_rotary_append against. A warp makes one value.

#include "gemv_rotary_parameters.cuh"
#include "projection_reference.cuh"

__global__ void gemv_rotary_reference(GEMV_ROTARY_PARAMETERS) {
  const Operands operands = PROJECTION_OPERANDS;
  const int64_t token = blockIdx.x % rows;
  const int line = static_cast<int>((blockIdx.x / rows * 4) + (threadIdx.x / 32));
  const int q_size = N - (2 * kv_heads * head_size);
  const bool is_value = line >= N - (kv_heads * head_size);
  const int column = line % head_size;
  const int half = rotary_size / 2;
  const int64_t position = positions[token];
  float value = projected(operands, token, line);
  if (!is_value && column < rotary_size && position >= 0 && position < most_positions) {
    const float* angles = cos_sin + (position * rotary_size) + (interleaved ? column / 2 : column % half);
    const int other = interleaved ? column ^ 1 : (column + half) % rotary_size;
    value = (value * angles[0]) + (projected(operands, token, line - column + other) *
                                   (other > column ? -angles[half] : angles[half]));
  }
  if (threadIdx.x % 32 != 0) return;
  if (line < q_size) {
    q_out[(token * q_size) + line] = TYPE(value);
    return;
  }
  const int64_t slot = slots[token];
  if (slot < 0 || slot >= pages * page_size) return;
  const int64_t page = slot / page_size;
  const int64_t place = slot % page_size;
  const int head = (line - q_size) / head_size % kv_heads;
  if (is_value) {
    v_cache[(page * v_cache_page_stride) + (place * v_cache_stride) + (head * v_cache_head_stride) + column] =
        KV_TYPE(value / v_scale);
  } else {
    k_cache[(page * k_cache_page_stride) + (place * k_cache_stride) + (head * k_cache_head_stride) + column] =
        KV_TYPE(value / k_scale);
  }
}

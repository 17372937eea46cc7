// A block's lines lie in one head, and are pairs that are rotated together.

#include "gemv_rotary_parameters.cuh"
#include "projection.cuh"

constexpr int pairs = BN / 2;

__global__ void __maxnreg__(projection_registers) gemv_rotary_append(GEMV_ROTARY_PARAMETERS) {
  const int top = static_cast<int>(block_position(rows).row) * ROWS;
  const int head = static_cast<int>(block_position(rows).column * BN / head_size);
  const int first_pair = static_cast<int>(block_position(rows).column * BN % head_size / 2);
  const int heads = (N / head_size) - (2 * kv_heads);
  const bool is_value = head >= heads + kv_heads;
  const bool is_rotated = !is_value && 2 * first_pair < rotary_size;
  const bool are_neighbours = interleaved || !is_rotated;
  const auto column_of = [=](int index) {
    const int pair = first_pair + (index % pairs);
    return are_neighbours ? (2 * pair) + (index / pairs) : pair + (index / pairs * (rotary_size / 2));
  };
  Projection projection(PROJECTION_OPERANDS, top,
                        [=](int index) { return (head * head_size) + column_of(index); });

  const int own = static_cast<int>(threadIdx.x % BN);
  const int row = static_cast<int>(threadIdx.x / BN);
  const int64_t token = top + row;
  const bool has_output = row < ROWS && token < rows;
  const int64_t position = has_output && is_rotated ? positions[token] : -1;
  const INDEX slot = has_output ? slots[token] : -1;
  const bool is_listed = position >= 0 && position < most_positions;
  const int64_t angle = (position * rotary_size) + first_pair + (own % pairs);
  const float cosine = is_listed ? cos_sin[angle] : 1;
  const float sine = is_listed ? cos_sin[angle + (rotary_size / 2)] : 0;
  projection.multiply();
  if (!has_output) return;

  float value = projection.value(row, own);
  if (is_listed)
    value = (value * cosine) + (projection.value(row, own ^ pairs) * (own < pairs ? -sine : sine));
  if (head < heads) {
    q_out[(((token * heads) + head) * head_size) + column_of(own)] = TYPE(value);
    return;
  }
  if (slot < 0 || slot >= pages * page_size) return;
  const INDEX page = slot / page_size;
  const INDEX place = slot % page_size;
  if (is_value) {
    v_cache[(page * v_cache_page_stride) + (place * v_cache_stride) +
            ((head - heads - kv_heads) * v_cache_head_stride) + column_of(own)] = KV_TYPE(value / v_scale);
  } else {
    k_cache[(page * k_cache_page_stride) + (place * k_cache_stride) + ((head - heads) * k_cache_head_stride) +
            column_of(own)] = KV_TYPE(value / k_scale);
  }
}

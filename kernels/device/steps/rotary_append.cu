// A warp takes one head of one token's q, k or v. A lane reads both values of a pair before it writes either,
// so q may be rotated in place.

#include <warptune/tile.cuh>

#include "rotary_parameters.cuh"

namespace tl = warptune::tile;

/// A row of cosines and then sines, for the first `size` values of a head.
struct Rotation {
  const float* cos_sin;
  int size;
  bool interleaved;
};

template <class Element>
__device__ __forceinline__ void rotate(Element* to, const TYPE* from, int length, Rotation rotation,
                                       float scale) {
  const int lane = static_cast<int>(tl::lane_index());
  const int pairs = rotation.size / 2;
#pragma unroll 2
  for (int pair = lane; pair < pairs; pair += 32) {
    const int first = rotation.interleaved ? 2 * pair : pair;
    const int second = first + (rotation.interleaved ? 1 : pairs);
    const auto x = static_cast<float>(from[first]);
    const auto y = static_cast<float>(from[second]);
    const float cosine = rotation.cos_sin[pair];
    const float sine = rotation.cos_sin[pairs + pair];
    to[first] = Element(((x * cosine) - (y * sine)) / scale);
    to[second] = Element(((y * cosine) + (x * sine)) / scale);
  }
#pragma unroll 4
  for (int index = rotation.size + lane; index < length; index += 32)
    to[index] = Element(static_cast<float>(from[index]) / scale);
}

__global__ void __launch_bounds__(32 * NUM_WARPS) rotary_append(ROTARY_PARAMETERS) {
  const int64_t warp = (int64_t{blockIdx.x} * NUM_WARPS) + (threadIdx.x / 32);
  const int64_t token = warp / (heads + (2 * kv_heads));
  const int head = static_cast<int>(warp % (heads + (2 * kv_heads)));
  tl::follow_last_kernel();
  if (token >= tokens) return;
  const int64_t position = positions[token];
  const int64_t slot = slots[token];
  const bool is_listed = position >= 0 && position < most_positions;
  const Rotation rotation{cos_sin + (is_listed ? position * rotary_size : 0), is_listed ? rotary_size : 0,
                          interleaved};
  if (head < heads) {
    rotate(q_out + (((token * heads) + head) * head_size), q + (token * q_stride) + (head * q_head_stride),
           head_size, rotation, 1);
    return;
  }
  if (slot < 0 || slot >= pages * page_size) return;
  const int64_t page = slot / page_size;
  const int64_t place = slot % page_size;
  const int kv_head = (head - heads) % kv_heads;
  if (head < heads + kv_heads) {
    rotate(
        k_cache + (page * k_cache_page_stride) + (place * k_cache_stride) + (kv_head * k_cache_head_stride),
        k + (token * k_stride) + (kv_head * k_head_stride), head_size, rotation, k_scale);
  } else {
    rotate(
        v_cache + (page * v_cache_page_stride) + (place * v_cache_stride) + (kv_head * v_cache_head_stride),
        v + (token * v_stride) + (kv_head * v_head_stride), v_size, {}, v_scale);
  }
}

// Attention for any device, length and alignment. A block takes one tile of queries through the keys.

#include <warptune/tile.cuh>

#include "dense_mask.cuh"
#include "online_softmax.cuh"

constexpr int depth = 64 << WIDE;
/// A warp with 32 queries reads each key half as often.
constexpr int queries = (TALL ? 32 : 16) * NUM_WARPS;

struct Memory {
  tl::SharedTile<TYPE, queries, depth> q;
  tl::SharedTile<TYPE, BN, depth> k;
  tl::SharedTile<TYPE, BN, depth> v;
};

__global__ void __launch_bounds__(32 * NUM_WARPS)
    attention_portable(const TYPE* q, const TYPE* k, const TYPE* v, TYPE* out, int heads, int kv_heads,
                       int q_length, int kv_length, int head_size, float scale, int64_t q_batch_stride,
                       int64_t q_head_stride, int64_t q_stride, int64_t kv_batch_stride,
                       int64_t kv_head_stride, int64_t kv_stride, int64_t out_batch_stride,
                       int64_t out_head_stride, int64_t out_stride) {
  tl::follow_last_kernel();
  auto& memory = tl::shared_memory<Memory>();
  const unsigned tiles = tl::cdiv(q_length, queries);
  // The longest causal tiles come first.
  const int row = static_cast<int>(tiles - 1 - (blockIdx.x % tiles)) * queries;
  const unsigned head = blockIdx.x / tiles % heads;
  const unsigned batch = blockIdx.x / tiles / heads;
  const int64_t kv_start = (batch * kv_batch_stride) + (head / (heads / kv_heads) * kv_head_stride);
  const tl::View keys(k + kv_start, kv_length, head_size, kv_stride);
  const tl::View values(v + kv_start, kv_length, head_size, kv_stride);
  const int diagonal = row + kv_length - q_length;
  const int end = CAUSAL ? min(kv_length, diagonal + queries) : kv_length;

  using Scores = tl::Accumulator<queries, BN>;
  OnlineSoftmax<Scores> softmax;
  tl::Accumulator<queries, depth> sums{};
  tl::copy_async(
      memory.q, tl::View(q + (batch * q_batch_stride) + (head * q_head_stride), q_length, head_size, q_stride)
                    .from(row, 0));
  tl::copy_async(memory.k, keys);
  tl::commit_copies();
  tl::wait_for_copies();
#pragma unroll 1
  for (int first = 0; first < end; first += BN) {
    tl::copy_async(memory.v, values.from(first, 0));
    tl::commit_copies();
    Scores scores{};
    tl::dot(scores, memory.q, tl::transpose(memory.k));
    tl::wait_for_copies();
    if (first + BN < end) tl::copy_async(memory.k, keys.from(first + BN, 0));
    tl::commit_copies();
    // The softmax takes only a positive scale.
    if (!(scale > 0)) scores *= scale * tl::log2_e;
    mask(scores, kv_length - first, diagonal - first);
    const auto weights = softmax.weigh(scores, scale > 0 ? scale * tl::log2_e : 1);
    softmax.rescale(sums);
    tl::dot(sums, weights, memory.v);
    tl::wait_for_copies();
  }
  tl::store(
      tl::View(out + (batch * out_batch_stride) + (head * out_head_stride), q_length, head_size, out_stride)
          .from(row, 0),
      sums * softmax.factor());
}

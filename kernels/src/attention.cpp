#include <algorithm>
#include <cmath>
#include <warptune/attention.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

constinit Typed<2> attentions{"attention"};

template <class Action>
auto call(Action action, const Stream& stream, const Memory& q, const Memory& k, const Memory& v,
          const Memory& out, const AttentionShape& shape, const AttentionOptions& options) {
  const std::int64_t kv_heads = shape.kv_heads.value_or(std::max<std::int64_t>(shape.heads, 1));
  const std::int64_t kv_length = shape.kv_length.value_or(shape.q_length);
  require(shape.head_size >= 1 && shape.head_size <= 256, "attention", "head_size must be from 1 to 256");
  require(kv_heads >= 1 && shape.heads % kv_heads == 0, "attention", "kv_heads must divide heads");
  require_memory("attention", std::min({shape.batch, shape.heads, shape.q_length, kv_length}) <= 0, q, k, v,
                 out);
  const auto run = [&](const auto&... rest) {
    return action(attentions[out.type], stream, q, k, v, out, shape.batch, shape.heads, shape.q_length,
                  shape.head_size, options.causal, kv_heads, kv_length, rest...);
  };
  if (!options.scale && !options.q && !options.kv && !options.out) return run();
  const auto strides_of = [&](const std::optional<AttentionStrides>& given, std::int64_t heads,
                              std::int64_t length) {
    const std::int64_t head = wrapping_product(length, shape.head_size);
    require(!given || given->position >= shape.head_size, "attention",
            "strides cannot leave a position less than the head size");
    return given.value_or(AttentionStrides{wrapping_product(heads, head), head, shape.head_size});
  };
  const AttentionStrides of_q = strides_of(options.q, shape.heads, shape.q_length);
  const AttentionStrides of_kv = strides_of(options.kv, kv_heads, kv_length);
  const AttentionStrides of_out = strides_of(options.out, shape.heads, shape.q_length);
  return run(options.scale ? *options.scale : static_cast<float>(1 / std::sqrt(shape.head_size)),
             of_q.position, of_q.head, of_q.batch, of_kv.position, of_kv.head, of_kv.batch, of_out.position,
             of_out.head, of_out.batch);
}

}  // namespace

void attention(Stream stream, const Memory& q, const Memory& k, const Memory& v, const Memory& out,
               const AttentionShape& shape, const AttentionOptions& options) {
  call(launching, stream, q, k, v, out, shape, options);
}

Result tune_attention(Stream stream, const Memory& q, const Memory& k, const Memory& v, const Memory& out,
                      const AttentionShape& shape, const AttentionOptions& options) {
  return call(tuning, stream, q, k, v, out, shape, options);
}

Kernel attention_kernel(dtype type) { return attentions[type]; }

}  // namespace warptune

#include <algorithm>
#include <cmath>
#include <warptune/attention.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

constexpr const char* attention_name = "attention";

AttentionStrides strides_of(const std::optional<AttentionStrides>& given, std::int64_t heads,
                            std::int64_t length, std::int64_t head_size) {
  AttentionStrides strides{.position = head_size};
  require(!__builtin_mul_overflow(length, head_size, &strides.head) &&
              !__builtin_mul_overflow(heads, strides.head, &strides.batch),
          attention_name, "a tensor is larger than any memory");
  strides = given.value_or(strides);
  require(std::min(strides.batch, strides.head) >= 0 && strides.position >= head_size, attention_name,
          "strides cannot be negative, nor that of a position less than the head size");
  return strides;
}

template <class Action>
auto call(Action action, Stream stream, const Memory& q, const Memory& k, const Memory& v, const Memory& out,
          const AttentionShape& shape, const AttentionOptions& options) {
  const std::int64_t kv_heads = shape.kv_heads.value_or(std::max<std::int64_t>(shape.heads, 1));
  const std::int64_t kv_length = shape.kv_length.value_or(shape.q_length);
  require(std::min({shape.batch, shape.heads, shape.q_length, kv_length}) >= 0, attention_name,
          "sizes cannot be negative");
  require(shape.head_size >= 1 && shape.head_size <= 128, attention_name, "head_size must be from 1 to 128");
  require(kv_heads >= 1 && shape.heads % kv_heads == 0, attention_name, "kv_heads must divide heads");
  require(std::min({shape.batch, shape.heads, shape.q_length}) == 0 ||
              (is_given(q) && is_given(out) && (kv_length == 0 || (is_given(k) && is_given(v)))),
          attention_name, "a tensor is null");
  const AttentionStrides of_q = strides_of(options.q, shape.heads, shape.q_length, shape.head_size);
  const AttentionStrides of_kv = strides_of(options.kv, kv_heads, kv_length, shape.head_size);
  const AttentionStrides of_out = strides_of(options.out, shape.heads, shape.q_length, shape.head_size);
  return action(typed_instance(attention_name, out.type, false), stream, q, k, v, out, shape.batch,
                shape.heads, shape.q_length, shape.head_size, options.causal, kv_heads, kv_length,
                options.scale.value_or(static_cast<float>(1 / std::sqrt(shape.head_size))), of_q.position,
                of_q.head, of_q.batch, of_kv.position, of_kv.head, of_kv.batch, of_out.position, of_out.head,
                of_out.batch);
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

Kernel attention_kernel(dtype type) { return typed_instance(attention_name, type, false); }

}  // namespace warptune

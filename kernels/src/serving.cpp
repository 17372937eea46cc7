#include <warptune/serving.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

constinit Typed<2> varlen_attentions{"attention_varlen"};
constinit Typed<2> rotary_appends{"rotary_append"};
constinit Typed<2> gemv_rotary_appends{"gemv_rotary_append"};
constinit Typed<3> add_rms_norms{"add_rms_norm"};
constinit Typed<3> samplers{"sample"};

/// Only a call that needs further defines takes a lock.
const Kernel& kernel_with(Typed<2>& kernels, dtype type, Config defines) {
  if (defines.empty()) return kernels[type];
  type_index(kernels.name, type, 2);
  return instance(kernels.name, defines.set("TYPE", type)).kernel;
}

Config rotary_defines(dtype type, const Tensor& cache, const RotaryOptions& options) {
  Config defines;
  if (cache.type() != type) defines.set("KV_TYPE", cache.type());
  if (options.positions.type == dtype::i64) defines.set("INDEX", dtype::i64);
  return defines;
}

std::int64_t count_sequences(const Tensor& k, const VarlenOptions& options) {
  const auto count = [](const Memory& integers) {
    return static_cast<std::int64_t>(integers.bytes / sizeof(int));
  };
  if (options.lengths.data != nullptr) return count(options.lengths);
  for (const Memory* starts : {&options.q_starts, &options.kv_starts, &options.table_starts}) {
    if (starts->data != nullptr) return count(*starts) - 1;
  }
  const Tensor::Axes shape = options.table ? options.table->shape() : k.shape();
  return shape.size() > (options.table ? 1 : 3) ? shape[0] : 1;
}

}  // namespace

void attention_varlen(Stream stream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& out,
                      const VarlenOptions& options) {
  Config defines;
  if (k.type() != q.type()) defines.set("KV_TYPE", k.type());
  if (options.bias) defines.set("BIAS_TYPE", options.bias->type());
  require(!options.score.empty() || options.data.data == nullptr, "attention_varlen",
          "data is for a score to read, but there is none");
  if (!options.score.empty())
    set_expression(defines, "attention_varlen", "SCORE", options.score, options.data);
  const std::array<Argument, 14> arguments{q,
                                           k,
                                           v,
                                           out,
                                           options.lengths,
                                           or_null(options.table),
                                           options.table_starts,
                                           options.q_starts,
                                           options.kv_starts,
                                           or_null(options.bias),
                                           options.sinks,
                                           or_null(options.lse),
                                           options.data,
                                           options.causal};
  std::array<Hint, 8> hints{{{"batch", count_sequences(k, options)},
                             {"window", options.window},
                             {"cap", options.cap},
                             {"k_scale", options.k_scale},
                             {"v_scale", options.v_scale},
                             {"constant_indices", options.constant_indices}}};
  std::size_t count = 6;
  if (options.scale) hints.at(count++) = {"scale", *options.scale};
  if (options.max_q_length) hints.at(count++) = {"max_q_length", *options.max_q_length};
  kernel_with(varlen_attentions, q.type(), std::move(defines))(
      Call{.stream = stream, .arguments = arguments, .hints = std::span(hints).first(count)});
}

void rotary_append(Stream stream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& k_cache,
                   const Tensor& v_cache, const Tensor& q_out, const RotaryOptions& options) {
  kernel_with(rotary_appends, q.type(), rotary_defines(q.type(), k_cache, options))(
      stream, q, k, v, options.positions, options.cos_sin, options.slots, k_cache, v_cache, q_out,
      options.interleaved, options.k_scale, options.v_scale);
}

void gemv(Stream stream, const Tensor& x, const Tensor& weight, const Tensor& y, const GemvOptions& options) {
  static constinit Activated<2> kernels{"gemv"};
  const int gated = options.gated ? 1 : 0;
  kernels.get(x.type(), options.activation, gated, [&] { return Config{{"GATED", gated}}; })(
      stream, x, weight, y, options.norm, options.bias, or_null(options.addend), options.epsilon,
      options.constant_weights);
}

void gemv_rotary_append(Stream stream, const Tensor& x, const Tensor& weight, const Tensor& k_cache,
                        const Tensor& v_cache, const Tensor& q_out, const RotaryOptions& rotary,
                        const GemvOptions& options) {
  require(options.activation == Activation::none && !options.gated && !options.addend, "gemv_rotary_append",
          "it takes no activation, gate or addend");
  kernel_with(gemv_rotary_appends, x.type(), rotary_defines(x.type(), k_cache, rotary))(
      stream, x, weight, rotary.positions, rotary.cos_sin, rotary.slots, k_cache, v_cache, q_out,
      options.norm, options.bias, options.epsilon, options.constant_weights, rotary.interleaved,
      rotary.k_scale, rotary.v_scale);
}

void add_rms_norm(Stream stream, const Tensor& x, const Tensor& residual, const Memory& weight,
                  const Tensor& y, float epsilon) {
  add_rms_norms[x.type()](stream, x, residual, weight, y, epsilon);
}

void gated_activation(Stream stream, const Tensor& x, const Tensor& y, Activation activation) {
  static constinit std::array<std::array<InstanceSlot, activation_names.size()>, 3> slots{};
  const auto index = static_cast<std::size_t>(activation);
  require(index < activation_names.size(), "gated_activation", "there is no such activation");
  slots.at(type_index("gated_activation", x.type(), 3)).at(index).get("gated_activation", [&] {
    return Config{{"TYPE", x.type()}, {"ACTIVATION", activation_names.at(index)}};
  })(stream, x, y);
}

void sample(Stream stream, const Tensor& logits, const Memory& tokens, const SampleOptions& options) {
  samplers[logits.type()](stream, logits, tokens, options.temperatures, options.top_ks, options.top_ps,
                          options.counters, options.temperature, options.top_k, options.top_p, options.seed);
}

}  // namespace warptune

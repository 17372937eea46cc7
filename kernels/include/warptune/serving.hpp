#pragma once

// What a language model's server needs beside `gemm`. Lengths, positions and page tables are read on the
// device, so one graph serves every step. Each function tunes on its first call for a key.

#include <cstdint>
#include <optional>
#include <string>
#include <warptune/export.hpp>
#include <warptune/gemm.hpp>
#include <warptune/tensor.hpp>

namespace warptune {

/// Indices and lengths are `int`. A list of starts has one more than there are sequences.
struct VarlenOptions {
  /// Each sequence's count of keys. Left out, all that its pages hold.
  Memory lengths{};
  /// A row of page numbers for each sequence, or one row that `table_starts` divides. Left out, a sequence
  /// has the page of its own number, or `kv_starts` divides one page among them.
  std::optional<Tensor> table{};
  Memory table_starts{};
  /// Divides q's tokens. Left out, each sequence has as many.
  Memory q_starts{};
  Memory kv_starts{};
  /// A bound on a sequence's queries, past which they are left out. It is what tells decoding from prefill.
  std::optional<int> max_q_length{};
  /// A sequence's last query sees all of its keys, and each one before it sees one fewer.
  bool causal = false;
  /// Left out, 1 / sqrt(head size).
  std::optional<float> scale{};
  /// Above 0, a query sees no key that is this many or more before its own.
  int window = 0;
  /// Above 0, a score x becomes cap * tanh(x / cap).
  float cap = 0;
  /// A CUDA C++ expression that then replaces it. It sees `x`, `sequence`, `head`, `query`, `key` and `data`.
  std::string score{};
  Memory data{};
  /// Sequences x heads x queries x keys, of which the first three may be 1. It is added last, or if it holds
  /// bools, hides the keys for which it is false.
  std::optional<Tensor> bias{};
  /// For each head, a float score that joins the softmax and has no value.
  Memory sinks{};
  /// What FP8 keys and values are multiplied by.
  float k_scale = 1;
  float v_scale = 1;
  /// Tokens x heads floats, for the log-sum-exp.
  std::optional<Tensor> lse{};
  /// Promises that the kernel just before writes no length, start or page number.
  bool constant_indices = false;
};

/// q and out are tokens x heads x size, in bf16 or fp16. k and v are pages x page size x heads x size, in the
/// same type or FP8.
WARPTUNE_API void attention_varlen(Stream stream, const Tensor& q, const Tensor& k, const Tensor& v,
                                   const Tensor& out, const VarlenOptions& options = {});

struct RotaryOptions {
  /// For each token, as `int` or `int64_t`. A slot is page * page size + place, and -1 stores nothing.
  Memory positions;
  Memory slots;
  /// For each position, float cosines and then as many sines. They may cover less than a head.
  Tensor cos_sin;
  /// A pair is two neighbours, and not one value from each half.
  bool interleaved = false;
  /// What keys and values are divided by, for an FP8 cache.
  float k_scale = 1;
  float v_scale = 1;
};

/// Rotates q into `q_out`, which may be q. Puts k, rotated too, and v in their slots of the caches.
WARPTUNE_API void rotary_append(Stream stream, const Tensor& q, const Tensor& k, const Tensor& v,
                                const Tensor& k_cache, const Tensor& v_cache, const Tensor& q_out,
                                const RotaryOptions& options);

struct GemvOptions {
  /// With it, x is first replaced by rms_norm(x) * norm.
  Memory norm{};
  float epsilon = 1e-5F;
  Memory bias{};
  Activation activation = Activation::none;
  /// Gives half the columns: the activation of the first half, times the second.
  bool gated = false;
  /// It may be `y`.
  std::optional<Tensor> addend{};
  /// Promises that the kernel just before writes neither `weight` nor `norm`.
  bool constant_weights = false;
};

/// y = activation(x * transpose(weight) + bias) + addend, for a few rows of x. `weight` is N x K.
WARPTUNE_API void gemv(Stream stream, const Tensor& x, const Tensor& weight, const Tensor& y,
                       const GemvOptions& options = {});

/// `gemv` and then `rotary_append`, in one launch. `weight` has the rows of q, k and v, in that order. It
/// takes no activation, gate or addend.
WARPTUNE_API void gemv_rotary_append(Stream stream, const Tensor& x, const Tensor& weight,
                                     const Tensor& k_cache, const Tensor& v_cache, const Tensor& q_out,
                                     const RotaryOptions& rotary, const GemvOptions& options = {});

/// residual += x, and y = rms_norm(residual) * weight. `y` may be `x`, and `weight` null.
WARPTUNE_API void add_rms_norm(Stream stream, const Tensor& x, const Tensor& residual, const Memory& weight,
                               const Tensor& y, float epsilon = 1e-5F);

/// y = the activation of the first half of each row of x, times its second half.
WARPTUNE_API void gated_activation(Stream stream, const Tensor& x, const Tensor& y,
                                   Activation activation = Activation::silu);

struct SampleOptions {
  /// With 0, the token is the likeliest.
  float temperature = 1;
  /// With 0, there is no limit.
  int top_k = 0;
  float top_p = 1;
  /// A draw follows from the seed, the row and the row's `int` counter, such as its position.
  std::int64_t seed = 0;
  Memory counters{};
  /// Values for each row, in place of the first three.
  Memory temperatures{};
  Memory top_ks{};
  Memory top_ps{};
};

/// An `int` token for each row of logits.
WARPTUNE_API void sample(Stream stream, const Tensor& logits, const Memory& tokens,
                         const SampleOptions& options = {});

}  // namespace warptune

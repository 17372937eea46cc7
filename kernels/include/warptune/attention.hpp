#pragma once

#include <cstdint>
#include <optional>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>

namespace warptune {

struct AttentionShape {
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t q_length = 0;
  /// At most 256.
  std::int64_t head_size = 0;
  /// Divides `heads`. Neighbouring query heads share a head of k and v. Left out, there are as many.
  std::optional<std::int64_t> kv_heads{};
  /// Left out, the queries'.
  std::optional<std::int64_t> kv_length{};
};

/// In elements. A position's `head_size` values are contiguous.
struct AttentionStrides {
  std::int64_t batch = 0;
  std::int64_t head = 0;
  std::int64_t position = 0;
};

struct AttentionOptions {
  /// The last query sees all keys, and each one before it sees one fewer. A query that sees none gives zeros.
  bool causal = false;
  /// Left out, 1 / sqrt(head_size).
  std::optional<float> scale{};
  /// Left out, the tensor is batch x heads x length x head_size, with no gaps. k and v have the same strides.
  std::optional<AttentionStrides> q{};
  std::optional<AttentionStrides> kv{};
  std::optional<AttentionStrides> out{};
};

/// out = softmax(scale * q * transpose(k)) * v for each batch and head, all in bf16 or all in fp16.
WARPTUNE_API void attention(Stream stream, const Memory& q, const Memory& k, const Memory& v,
                            const Memory& out, const AttentionShape& shape,
                            const AttentionOptions& options = {});

/// Finds the winner for the same call, and does not launch it.
WARPTUNE_API Result tune_attention(Stream stream, const Memory& q, const Memory& k, const Memory& v,
                                   const Memory& out, const AttentionShape& shape,
                                   const AttentionOptions& options = {});

/// The kernel behind them, for `table` and `use`.
WARPTUNE_API Kernel attention_kernel(dtype type);

}  // namespace warptune

#pragma once

// Mixtures of experts, and quantised weights. Sizes and routing are read on the device, so one graph serves
// any. Each function tunes on its first call for a key.

#include <cstdint>
#include <optional>
#include <warptune/export.hpp>
#include <warptune/gemm.hpp>
#include <warptune/tensor.hpp>

namespace warptune {

struct GroupedOptions {
  /// An `int` for each row of C. Row i is read from A's row gather[i], and goes to C's row scatter[i].
  Memory gather{};
  Memory scatter{};
  /// Groups x N.
  std::optional<Tensor> bias{};
  Activation activation = Activation::none;
  /// Gives half the columns: the activation of the first half, times the second.
  bool gated = false;
};

/// The first sizes[0] rows of A times transpose(B[0]), the next sizes[1] times transpose(B[1]), and so on. B
/// is groups x N x K, and the sizes are `int`.
WARPTUNE_API void gemm_grouped(Stream stream, const Tensor& a, const Tensor& b, const Memory& sizes,
                               const Tensor& c, const GroupedOptions& options = {});

/// The same in e4m3. A's scales are rows x cdiv(K, 128), and B's groups x cdiv(N, 128) x cdiv(K, 128).
WARPTUNE_API void gemm_grouped_fp8(Stream stream, const Tensor& a, const Tensor& a_scales, const Tensor& b,
                                   const Tensor& b_scales, const Memory& sizes, const Tensor& c,
                                   const GroupedOptions& options = {});

/// x in e4m3, with a float scale for each 128 values of a row, or if `scales` has one column, for each row.
WARPTUNE_API void quantize_fp8(Stream stream, const Tensor& x, const Tensor& values, const Tensor& scales);

/// Each tensor may have a first axis of groups.
struct Int4Weights {
  /// N / 64 x 8 K, of `int`.
  Tensor values;
  /// Scale rows x N, in the type of the activations, or for MXFP4 in bytes.
  Tensor scales;
  /// Bytes in the shape of the scales. Left out, they are 8.
  std::optional<Tensor> zeros{};
};

enum class Int4Layout : std::uint8_t { gptq, gptq_v2, awq, mxfp4 };

/// A checkpoint's `qweight`, `scales` and `qzeros`, or MXFP4's N x K / 2 bytes and their scales.
struct Int4Checkpoint {
  Int4Layout layout;
  Tensor packed;
  Tensor scales;
  std::optional<Tensor> zeros{};
};

/// Fills `weights`, with their zeros. If the checkpoint has none, `gemm_int4` is faster without them.
WARPTUNE_API void reorder_int4(Stream stream, const Int4Checkpoint& checkpoint, const Int4Weights& weights);

/// C = A * transpose(weights). With `sizes`, they are in groups, as for `gemm_grouped`.
WARPTUNE_API void gemm_int4(Stream stream, const Tensor& a, const Int4Weights& weights, const Memory& sizes,
                            const Tensor& c, const GroupedOptions& options = {});

struct MoeOptions {
  int top_k = 1;
  /// The results are weighted by the softmax of the picked logits, and not by their part in that of all.
  bool renormalize = true;
  Activation activation = Activation::silu;
};

/// A layer of experts. `logits` is tokens x experts, `gate_up` experts x (2 * inner) x width, and `down`
/// experts x width x inner. `y` may be `x`.
WARPTUNE_API void moe(Stream stream, const Tensor& x, const Tensor& logits, const Tensor& gate_up,
                      const Tensor& down, const Tensor& y, const MoeOptions& options);

}  // namespace warptune

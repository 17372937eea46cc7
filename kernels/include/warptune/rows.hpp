#pragma once

// Kernels that work on each row of a matrix of bf16, fp16 or fp32, and compute in fp32. `y` may be `x`.
// Each has a `tune_` form, which finds the winner without launching it, and a `_kernel` for `table` and
// `use`.

#include <cstdint>
#include <optional>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>

namespace warptune {

struct RowShape {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  /// Elements from one row to the next. Left out, the width.
  std::optional<std::int64_t> x_stride{};
  std::optional<std::int64_t> y_stride{};
};

/// A row that is all -infinity gives zeros.
WARPTUNE_API void softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape);
WARPTUNE_API Result tune_softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape);
WARPTUNE_API Kernel softmax_kernel(dtype type);

/// y = (x - mean) / sqrt(variance + epsilon) * weight + bias. `weight` and `bias` have x's type, or are null.
WARPTUNE_API void layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias,
                             const Memory& y, const RowShape& shape, float epsilon = 1e-5F);
WARPTUNE_API Result tune_layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias,
                                    const Memory& y, const RowShape& shape, float epsilon = 1e-5F);
WARPTUNE_API Kernel layer_norm_kernel(dtype type);

/// y = x / sqrt(mean of x * x + epsilon) * weight.
WARPTUNE_API void rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y,
                           const RowShape& shape, float epsilon = 1e-5F);
WARPTUNE_API Result tune_rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y,
                                  const RowShape& shape, float epsilon = 1e-5F);
WARPTUNE_API Kernel rms_norm_kernel(dtype type);

/// A float loss for each row of logits, from its int64 label. The loss is 0 where the label is
/// `ignore_index`, and NaN where it is otherwise not a column.
WARPTUNE_API void cross_entropy(Stream stream, const Memory& x, const Memory& labels, const Memory& loss,
                                const RowShape& shape, std::int64_t ignore_index = -100);
WARPTUNE_API Result tune_cross_entropy(Stream stream, const Memory& x, const Memory& labels,
                                       const Memory& loss, const RowShape& shape,
                                       std::int64_t ignore_index = -100);
WARPTUNE_API Kernel cross_entropy_kernel(dtype type);

}  // namespace warptune

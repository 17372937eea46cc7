#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>

namespace warptune {

struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// How a row-major matrix is stored. Strides count elements, and left out, there are no gaps.
struct MatrixLayout {
  /// A is stored k x m, or B k x n. C cannot be transposed.
  bool transposed = false;
  /// From one stored row to the next: the leading dimension.
  std::optional<std::int64_t> stride{};
  /// From one matrix of a batch to the next. With 0, all batches share one A or B.
  std::optional<std::int64_t> batch_stride{};
};

enum class Activation : std::uint8_t { none, relu, gelu, gelu_tanh, silu };

struct GemmOptions {
  MatrixLayout a{};
  MatrixLayout b{};
  MatrixLayout c{};
  std::int64_t batch = 1;
  /// n values of A's type, which are added to each row.
  Memory bias{};
  Activation activation = Activation::none;
  /// A CUDA C++ expression for what is stored. It sees `x`, the float that the activation gave, and `batch`,
  /// `row`, `column`, `M`, `N` and `data`. It is code, and is compiled as such.
  std::string epilogue{};
  /// Anything for the epilogue to read. `data` points to its type, or is a `const void*`.
  Memory data{};
  /// C = alpha * A * transpose(B) + beta * C, before the bias. With a beta of 0, C is not read.
  float alpha = 1;
  float beta = 0;
  /// C has n / 2 columns: the activation of each of the first half, times the same of the second half. With
  /// `silu`, that is SwiGLU.
  bool gated = false;
  /// Lets A and B be fp32, of whose fractions only 10 bits are multiplied.
  bool tf32 = false;
  /// Promises that the kernel just before does not write B, so that loading it need not wait.
  bool constant_b = false;
};

/// C = A * transpose(B), with A m x k, B n x k and C m x n. A and B are both bf16 or fp16, and C is
/// the same or fp32. Sums are kept in fp32. Except on Hopper, tunes on the first call for each n, k, and
/// power of two of m and of the batch.
WARPTUNE_API void gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c,
                       const GemmShape& shape, const GemmOptions& options = {});

/// Finds the winner for the same call, and does not launch it.
WARPTUNE_API Result tune_gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c,
                              const GemmShape& shape, const GemmOptions& options = {});

/// The kernel behind them, for `table` and `use`. Transposes, the activation and the epilogue each make
/// another.
WARPTUNE_API Kernel gemm_kernel(dtype type, const GemmOptions& options = {});
/// The same where C's type is not that of A and B.
WARPTUNE_API Kernel gemm_kernel(dtype type, dtype out_type, const GemmOptions& options = {});

/// A contiguous e4m3 matrix with its float scales.
struct ScaledMatrix {
  Memory values{};
  Memory scales{};
};

/// What shares a scale: a block, a whole row as it is stored, or the whole matrix.
enum class Scaling : std::uint8_t { block, row, tensor };

struct GemmFp8Options {
  /// A's scales are stored cdiv(k, 128) x m, as cuBLASLt takes them.
  bool transposed_a_scales = false;
  Scaling a_scaling = Scaling::block;
  Scaling b_scaling = Scaling::block;
};

/// C = A * transpose(B) in bf16. For blocks, A's scales are m x cdiv(k, 128), and B's are cdiv(n, 128) x
/// cdiv(k, 128).
WARPTUNE_API void gemm_fp8(Stream stream, const ScaledMatrix& a, const ScaledMatrix& b, const Memory& c,
                           const GemmShape& shape, const GemmFp8Options& options = {});
WARPTUNE_API Result tune_gemm_fp8(Stream stream, const ScaledMatrix& a, const ScaledMatrix& b,
                                  const Memory& c, const GemmShape& shape,
                                  const GemmFp8Options& options = {});
WARPTUNE_API Kernel gemm_fp8_kernel(const GemmFp8Options& options = {});

}  // namespace warptune

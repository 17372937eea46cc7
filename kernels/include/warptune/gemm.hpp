#pragma once

#include <cstdint>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>

namespace warptune {

struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// C = A * transpose(B), with A m x k, B n x k and C m x n, all row-major and contiguous. All three are bf16
/// or all fp16, and sums are kept in fp32. Tunes on the first call for each n, k and power of two of m.
WARPTUNE_API void gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c,
                       const GemmShape& shape);

/// Finds the winner for the same call, and does not launch it.
WARPTUNE_API Result tune_gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c,
                              const GemmShape& shape);

/// The kernel behind them, for `table` and `use`.
WARPTUNE_API Kernel gemm_kernel(dtype type);

}  // namespace warptune

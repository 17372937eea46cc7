#pragma once

#include <warptune/gemm.hpp>

#include "comparison.hpp"

namespace bench {

/// Each algorithm that cuBLASLt offers for C = A * transpose(B) in bf16, with 128 MiB of workspace. With
/// scales, A and B are e4m3, and A's scales are transposed.
std::vector<Launch> cublaslt_gemms(wt::Stream stream, const wt::ScaledMatrix& a, const wt::ScaledMatrix& b,
                                   void* c, const wt::GemmShape& shape);

}  // namespace bench

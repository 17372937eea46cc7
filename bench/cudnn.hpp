#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

struct CUstream_st;

namespace bench {

struct CudnnAttention {
  CUstream_st* stream;
  /// Batch, heads, length and head size of all four tensors, which are bf16 and have no gaps.
  std::array<std::int64_t, 4> sizes;
  bool causal;
  /// q, k, v and out.
  std::array<void*, 4> tensors;
  void* workspace;
  std::size_t workspace_bytes;
};

/// Each plan that cuDNN offers for its fused attention.
std::vector<std::function<void()>> cudnn_plans(const CudnnAttention& attention);

}  // namespace bench

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <warptune/dtype.hpp>

namespace warptune::cuda {

inline constexpr std::size_t max_tensor_rank = 5;

/// A tiled tensor map in numbers. Axes are outermost first, and strides count elements.
struct TensorMapShape {
  void* data = nullptr;
  dtype type = dtype::opaque;
  std::size_t rank = 0;
  std::array<std::int64_t, max_tensor_rank> shape{};
  std::array<std::int64_t, max_tensor_rank> strides{};
  std::array<std::int64_t, max_tensor_rank> box{};
  std::int64_t swizzle_bytes = 0;
  bool fill_with_nan = false;
};

struct alignas(128) EncodedTensorMap {
  std::array<std::byte, 128> bytes;
};

/// What is wrong with the shape, which the driver would not say, or nothing.
std::string find_problem(const TensorMapShape& map);

/// Needs a current context. Returns the problem, or nothing on success.
std::string encode(const TensorMapShape& map, EncodedTensorMap& encoded);

}  // namespace warptune::cuda

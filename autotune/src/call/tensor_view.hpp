#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "options/tensor_layout.hpp"

namespace warptune {

/// One call's numbers for a declared tensor's axes.
struct TensorView {
  const TensorLayout* layout = nullptr;
  std::array<std::int64_t, Tensor::most_axes> shape{};
  std::array<std::int64_t, Tensor::most_axes> strides{};

  [[nodiscard]] std::size_t rank() const { return layout->axes.size(); }
  /// What it spans. Throws an ArgumentError for a negative size or stride, and for an output whose elements
  /// share their memory.
  [[nodiscard]] std::size_t checked_bytes(std::string_view kernel) const;
  /// The bytes from one slab of its outermost axis to the next, and those that a slab spans.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> slabs() const;
  /// Throws unless the memory holds the declared type.
  void check_type(std::string_view kernel, const Memory& memory) const;
};

/// Throws "<kernel>: <tensor> <problem>".
[[noreturn]] void refuse_tensor(std::string_view kernel, std::string_view tensor, const std::string& problem);

/// Such as "[4, 128]".
std::string axes_text(Tensor::Axes axes);

}  // namespace warptune

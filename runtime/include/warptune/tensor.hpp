#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <warptune/export.hpp>
#include <warptune/memory.hpp>

namespace warptune {

/// Memory with a shape and strides, for a kernel that declares its tensors. Does not own the memory.
class WARPTUNE_API Tensor {
 public:
  static constexpr std::size_t most_axes = 8;
  using Axes = std::span<const std::int64_t>;

  /// Strides count elements, and left out, there are no gaps. Throws if the memory is known to be too small.
  Tensor(const Memory& memory, Axes shape, Axes strides = {});
  Tensor(const Memory& memory, std::initializer_list<std::int64_t> shape,
         std::initializer_list<std::int64_t> strides = {})
      : Tensor(memory, Axes(shape), Axes(strides)) {}
  template <DLPackTensor Foreign>
  explicit Tensor(const Foreign& tensor) : memory_(tensor) {
    const auto rank = static_cast<std::size_t>(tensor.ndim);
    set_layout(Axes(tensor.shape, rank), Axes(tensor.strides, tensor.strides != nullptr ? rank : 0));
  }

  /// Its size is what the tensor spans.
  [[nodiscard]] const Memory& memory() const { return memory_; }
  [[nodiscard]] dtype type() const { return memory_.type; }
  [[nodiscard]] Axes shape() const { return {shape_.data(), rank_}; }
  [[nodiscard]] Axes strides() const { return {strides_.data(), rank_}; }

  /// The same memory, with the last two axes swapped.
  [[nodiscard]] Tensor transposed() const;

  operator const Memory&() const { return memory_; }

 private:
  void set_layout(Axes shape, Axes strides);

  Memory memory_;
  std::size_t rank_ = 0;
  std::array<std::int64_t, most_axes> shape_{};
  std::array<std::int64_t, most_axes> strides_{};
};

}  // namespace warptune

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/tensor.hpp>

namespace warptune {

Tensor::Tensor(const Memory& memory, Axes shape, Axes strides) : memory_(memory.copy_by_fields()) {
  if (memory.element_bytes == 0)
    throw ArgumentError("a Tensor needs memory of a stated type; give it one with Memory::as");
  if (!strides.empty() && strides.size() != shape.size())
    throw ArgumentError(
        fmt::format("a Tensor of {} axes cannot have {} strides", shape.size(), strides.size()));
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    throw ArgumentError(fmt::format("a Tensor cannot have the shape [{}]", fmt::join(shape, ", ")));
  memory_.measure(shape, strides.empty() ? nullptr : strides.data(),
                  is_packed(memory.type) ? bits_of(memory.type) : std::size_t{8} * memory.element_bytes);
  set_layout(shape, strides);
  if (memory_.bytes <= memory.bytes &&
      (memory.bytes == Memory::unknown_size || memory_.bytes_before <= memory.bytes_before))
    return;
  throw ArgumentError(
      fmt::format("a Tensor of the shape [{}] and the strides [{}] reaches outside its memory of {} bytes",
                  fmt::join(shape, ", "), fmt::join(this->strides(), ", "), memory.bytes));
}

void Tensor::set_layout(Axes shape, Axes strides) {
  if (shape.size() > most_axes)
    throw ArgumentError(fmt::format("a Tensor has at most {} axes, not {}", most_axes, shape.size()));
  rank_ = shape.size();
  // Unsigned, since the other axes of an empty tensor may be of any size.
  std::uint64_t dense = 1;
  for (std::size_t axis = rank_; axis-- > 0; dense *= static_cast<std::uint64_t>(shape[axis])) {
    shape_[axis] = shape[axis];
    strides_[axis] = strides.empty() ? static_cast<std::int64_t>(dense) : strides[axis];
  }
}

Tensor Tensor::transposed() const {
  if (rank_ < 2) throw ArgumentError("a Tensor needs two axes to be transposed");
  Tensor swapped = *this;
  std::swap(swapped.shape_[rank_ - 1], swapped.shape_[rank_ - 2]);
  std::swap(swapped.strides_[rank_ - 1], swapped.strides_[rank_ - 2]);
  return swapped;
}

}  // namespace warptune

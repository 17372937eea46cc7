#include "call/tensor_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// True only if it is sure: a step along one axis lands on an element of another.
bool repeats_elements(Tensor::Axes shape, Tensor::Axes strides) {
  for (std::size_t inner = 0; inner < shape.size(); ++inner) {
    if (shape[inner] == 1) continue;
    if (strides[inner] == 0) return true;
    for (std::size_t outer = 0; outer < shape.size(); ++outer) {
      if (outer != inner && shape[outer] > 1 && strides[outer] % strides[inner] == 0 &&
          strides[outer] / strides[inner] < shape[inner])
        return true;
    }
  }
  return false;
}

}  // namespace

void refuse_tensor(std::string_view kernel, std::string_view tensor, const std::string& problem) {
  throw ArgumentError(fmt::format("{}: {} {}", kernel, tensor, problem));
}

std::string axes_text(Tensor::Axes axes) { return fmt::format("[{}]", fmt::join(axes, ", ")); }

std::size_t TensorView::checked_bytes(std::string_view kernel) const {
  const Tensor::Axes extents(shape.data(), rank());
  const Tensor::Axes steps(strides.data(), rank());
  const auto refuse = [&](const std::string& problem) {
    refuse_tensor(kernel, layout->name,
                  fmt::format("has the shape {} and the strides {}, {}", axes_text(extents), axes_text(steps),
                              problem));
  };
  const auto is_negative = [](std::int64_t number) { return number < 0; };
  if (std::ranges::any_of(extents, is_negative)) refuse("but sizes cannot be negative");
  if (std::ranges::count(extents, 0) != 0) return 0;
  if (std::ranges::any_of(steps, is_negative)) refuse("but strides cannot be negative");
  if (layout->spec->is_written() && repeats_elements(extents, steps))
    refuse("so its elements overlap, and share their memory");
  std::int64_t count = 1;
  bool overflows = false;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    std::int64_t reach = 0;
    overflows |= __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
                 __builtin_add_overflow(count, reach, &count);
  }
  if (overflows || __builtin_mul_overflow(count, layout->element_bits, &count))
    refuse("which is larger than any memory");
  return (static_cast<std::size_t>(count) + 7) / 8;
}

std::pair<std::int64_t, std::int64_t> TensorView::slabs() const {
  std::int64_t period = 0;
  std::int64_t outer_reach = 0;
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    const std::int64_t reach = (shape[axis] - 1) * strides[axis];
    span += reach;
    if (reach != 0 && strides[axis] > period) std::tie(period, outer_reach) = std::pair(strides[axis], reach);
  }
  const auto bytes = static_cast<std::int64_t>(layout->element_bits / 8);
  return {period * bytes, (span - outer_reach) * bytes};
}

void TensorView::check_type(std::string_view kernel, const Memory& memory) const {
  if (layout->type == dtype::opaque || memory.type == dtype::opaque || memory.type == layout->type) return;
  refuse_tensor(kernel, layout->name,
                fmt::format("must hold {}, but holds {}", to_string(layout->type), to_string(memory.type)));
}

}  // namespace warptune

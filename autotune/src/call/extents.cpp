#include "call/extents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "device/packing.hpp"
#include "system/suggest.hpp"

namespace warptune {

Extents::Extents(const std::map<std::string, Expression>& declared, std::span<const TensorLayout> tensors,
                 const Scope& scope)
    : kernel_(scope.kernel) {
  Scope without_hints = scope;
  without_hints.hints = {};
  for (const TensorLayout& layout : tensors) {
    // Only the tensor itself tells such a size, and a call without tensors need not.
    const auto is_known = [&](const TensorLayout::Axis& axis) {
      return without_hints.knows_all(axis.extent);
    };
    if (layout.spec->optional && !std::ranges::all_of(layout.axes, is_known)) continue;
    OfTensor& tensor = tensors_.emplace_back(OfTensor{&layout});
    for (const TensorLayout::Axis& axis : layout.axes) {
      tensor.shape.emplace_back(axis.extent, scope);
      tensor.strides.emplace_back(axis.stride, scope);
    }
  }
  for (const auto& [path, count] : declared) {
    const std::optional<Place> place = find_place(scope.parameters, path);
    if (!place ||
        (place->part->kind != Parameter::Kind::pointer && place->part->kind != Parameter::Kind::unknown)) {
      throw OptionError(
          fmt::format("{}: an extent is declared for '{}', which is not a pointer parameter{}", kernel_, path,
                      place ? "" : suggest(path, names_of(scope.parameters, &Parameter::name))));
    }
    extents_.push_back({.path = path, .place = *place, .count = BoundExpression(count, scope)});
  }
}

std::size_t Extents::bytes(const Extent& extent, const Call& call) const {
  const Argument& argument = call.arguments[extent.place.position];
  std::size_t element = extent.place.part->target_size;
  if (element == 0 && extent.place.part->kind == Parameter::Kind::unknown)
    element = argument.memory.element_bytes;
  const std::int64_t count = extent.count.integer({.call = &call});
  std::int64_t total = 0;
  if (count < 0 || __builtin_mul_overflow(count, std::max<std::size_t>(element, 1), &total)) {
    throw ArgumentError(fmt::format("{}: {} cannot have {} elements (\"{}\")", kernel_, extent.path, count,
                                    extent.count.expression().text()));
  }
  return static_cast<std::size_t>(total);
}

TensorView Extents::OfTensor::view(const Call& call) const {
  TensorView view{.layout = layout};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    view.shape[axis] = shape[axis].integer({.call = &call});
    view.strides[axis] = strides[axis].integer({.call = &call});
  }
  return view;
}

void Extents::check(const OfTensor& tensor, const Call& call) const {
  const Argument& argument = call.arguments[tensor.layout->position];
  const Memory& memory = argument.memory;
  if (argument.kind != Argument::Kind::memory || (memory.data == nullptr && tensor.layout->spec->optional))
    return;
  const TensorView view = tensor.view(call);
  view.check_type(kernel_, memory);
  const std::size_t needed = view.checked_bytes(kernel_);
  if (needed == 0 || (memory.data != nullptr && memory.bytes >= needed)) return;
  const std::string shape = axes_text({view.shape.data(), view.rank()});
  refuse_tensor(kernel_, tensor.layout->name,
                memory.data == nullptr
                    ? "has the shape " + shape + ", but is null"
                    : fmt::format("needs {} bytes for the shape {}, but the memory given has {}", needed,
                                  shape, memory.bytes));
}

void Extents::check(const Call& call) const {
  for (const OfTensor& tensor : tensors_) check(tensor, call);
  for (const Extent& extent : extents_) check(extent, call);
}

void Extents::check(const Extent& extent, const Call& call) const {
  const Argument& argument = call.arguments[extent.place.position];
  const std::size_t needed = bytes(extent, call);
  // A null pointer is how an optional buffer is left out.
  if (argument.kind != Argument::Kind::memory || argument.memory.bytes >= needed ||
      (argument.memory.data == nullptr && argument.memory.location == Memory::Location::unknown)) {
    return;
  }
  const PackSite site{.kernel = kernel_, .position = extent.place.position + 1};
  // Too few bytes may only follow from the wrong type, which packing reports.
  std::vector<std::byte> ignored(extent.place.part->size);
  pack_argument(*extent.place.part, argument, ignored.data(), site);
  refuse_argument(*extent.place.part, site,
                  fmt::format("needs {} bytes (\"{}\" elements), but the memory given has {}", needed,
                              extent.count.expression().text(), argument.memory.bytes));
}

std::optional<std::size_t> Extents::bytes(const std::string& path, const Call& call) const {
  const auto extent = std::ranges::find(extents_, path, &Extent::path);
  if (extent != extents_.end()) return bytes(*extent, call);
  for (const OfTensor& tensor : tensors_) {
    if (tensor.layout->name == path) return tensor.view(call).checked_bytes(kernel_);
  }
  return std::nullopt;
}

}  // namespace warptune

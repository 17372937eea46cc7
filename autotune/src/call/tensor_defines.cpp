#include "call/tensor_defines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "call/tensor_view.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

/// Whether each axis that must have the stride 1 does, counting both lists of axes from their ends.
bool has_its_unit_strides(const Argument& given, const TensorSpec& tensor, const Config& defines) {
  const Tensor::Axes shape(given.shape, given.rank);
  if (std::ranges::count(shape, 0) != 0) return true;
  std::int64_t dense = 1;
  for (std::size_t back = 1; back <= std::min(shape.size(), tensor.shape.size()); ++back) {
    const std::size_t axis = shape.size() - back;
    const std::int64_t stride = given.strides != nullptr ? given.strides[axis] : dense;
    if (shape[axis] > 1 && stride != 1 && has_unit_stride(tensor, tensor.shape.size() - back, defines))
      return false;
    dense *= shape[axis];
  }
  return true;
}

}  // namespace

bool has_shapes(const Call& call) {
  return std::ranges::any_of(call.arguments, [](const Argument& each) { return each.rank >= 0; });
}

const Argument* tensor_argument(const Call& call, std::size_t index) {
  for (const Argument& argument : call.arguments) {
    if (argument.kind == Argument::Kind::memory && index-- == 0) return &argument;
  }
  return nullptr;
}

Config types_set_by(const Call& call, const Definition& definition) {
  const TensorSpecs& tensors = definition.options.tensors;
  const auto type_at = [&](std::size_t index) {
    const Argument* given = tensor_argument(call, index);
    return given != nullptr ? given->memory.type : dtype::opaque;
  };
  // Among bare addresses, memory cannot be matched with its tensor by counting.
  const bool has_addresses =
      std::ranges::any_of(call.arguments, &Argument::may_be_address) && !has_shapes(call);
  Config changed;
  for (std::size_t index = 0; index < tensors.size() && !has_addresses; ++index) {
    const auto& [name, tensor] = tensors[index];
    const dtype type = type_at(index);
    bool sets_it = type != dtype::opaque && sets_type(tensor);
    for (std::size_t earlier = 0; earlier < index && sets_it; ++earlier)
      sets_it = tensors[earlier].second.type != tensor.type || type_at(earlier) == dtype::opaque;
    if (!sets_it || stated_type(tensor, Config(definition.options.defines).update(changed)) == type) continue;
    for (const auto& [other, sharing] : tensors) {
      if (sharing.type != tensor.type || sharing.among.empty() ||
          std::ranges::count(sharing.among, type) != 0)
        continue;
      const auto names = names_of(sharing.among, [](dtype each) { return std::string(to_string(each)); });
      refuse_tensor(definition.label, name,
                    fmt::format("must hold {}, but holds {}", fmt::join(names, " or "), to_string(type)));
    }
    changed.set(tensor.type, type);
  }
  return changed;
}

Config layouts_set_by(const Call& call, const Definition& definition) {
  const Config& own = definition.options.defines;
  Config changed;
  for (std::size_t index = 0; index < definition.options.tensors.size(); ++index) {
    const TensorSpec& tensor = definition.options.tensors[index].second;
    const Argument* given = tensor_argument(call, index);
    if (given == nullptr || given->rank < 0 || has_its_unit_strides(*given, tensor, own)) continue;
    for (const std::string& name : layout_defines(tensor, own)) {
      const int other = own[name] == 0 ? 1 : 0;
      if (!has_its_unit_strides(*given, tensor, Config(own).set(name, other))) continue;
      changed.set(name, other);
      break;
    }
  }
  return changed;
}

bool is_set_by_tensors(const Options& options, const std::string& define) {
  return std::ranges::any_of(options.tensors, [&](const auto& each) {
    return each.second.type == define ||
           std::ranges::count(layout_defines(each.second, options.defines), define) != 0;
  });
}

}  // namespace warptune

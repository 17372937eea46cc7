#include "options/tensor_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <warptune/error.hpp>

#include "expression/scope.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

/// What is left of an expression once the defines have decided its conditions.
const Syntax::Node& decided(const Syntax& syntax, const Config& defines) {
  const Syntax::Node* node = &syntax.root;
  while (node->operation == Operation::conditional) {
    const std::optional<Scalar> holds = Scope{.constants = &defines}.constant(syntax, node->operands[0]);
    if (!holds) break;
    node = &node->operands[holds->is_true() ? 1 : 2];
  }
  return *node;
}

/// Empty unless the expression comes to one name that is no define.
std::string free_name(const Expression& expression, const Config& defines) {
  const Syntax* syntax = Syntax::of(expression);
  if (syntax == nullptr) return {};
  const Syntax::Node& node = decided(*syntax, defines);
  const bool is_free = node.operation == Operation::variable && !defines.contains(syntax->names[node.index]);
  return is_free ? syntax->names[node.index] : "";
}

/// Without the names in the branches that are not taken, if it comes to one name or number.
Expression simplified(const Expression& expression, const Config& defines) {
  const Syntax* syntax = Syntax::of(expression);
  if (syntax == nullptr) return expression;
  const Syntax::Node& node = decided(*syntax, defines);
  if (node.operation == Operation::variable) return Expression(syntax->names[node.index], syntax->origin);
  const bool is_number = node.operation == Operation::literal && syntax->literals[node.index].is_integer();
  return is_number ? Expression(syntax->literals[node.index].as<std::int64_t>()) : expression;
}

void check_tensor(const TensorSpecs::value_type& declared, const Options& options,
                  const std::string& kernel) {
  const TensorSpec& tensor = declared.second;
  const auto require = [&](bool holds, const std::string& problem) {
    if (!holds) throw OptionError(fmt::format("{}: the tensor {} {}", kernel, declared.first, problem));
  };
  const auto count_of = [&](const std::string& name) {
    return std::ranges::count(options.tensors, name, &TensorSpecs::value_type::first);
  };
  require(count_of(declared.first) == 1, "is declared twice");
  require(tensor.shape.size() <= Tensor::most_axes, fmt::format("has more than {} axes", Tensor::most_axes));
  require(tensor.strides.empty() || tensor.strides.size() == tensor.shape.size(),
          "needs a stride for each axis, or none");
  require(std::ranges::none_of(tensor.strides, &Expression::empty), "has a stride that is empty");
  require(!tensor.output || !tensor.updated, "is either an output or updated");
  require(tensor.among.empty() || sets_type(tensor),
          "has types to choose among, so its type must name a define");
  require(tensor.may_alias.empty() || count_of(tensor.may_alias) != 0,
          "may alias '" + tensor.may_alias + "', which is not a tensor");
  require(!tensor.broadcast || (!tensor.is_written() && !tensor.shape.empty() && tensor.shape[0].is_starred),
          "is broadcast, so it must be an input with a starred axis");
  std::vector<std::string> tuned = options.space.names();
  for (const Implementation& each : options.implementations)
    std::ranges::copy(each.space.names(), std::back_inserter(tuned));
  require(std::ranges::count(tuned, tensor.type) == 0, "cannot have a type that is tuned");
  for (const TensorSpec::Axis& axis : tensor.shape) {
    require(!axis.extent.empty(), "has an axis that is empty");
    require(!axis.is_starred ||
                (&axis == tensor.shape.data() && !free_name(axis.extent, options.defines).empty()),
            "can have a star only on its first axis, and that must be a name");
    for (const std::string& name : axis.extent.names())
      require(std::ranges::count(tuned, name) == 0,
              "cannot have a shape that reads " + name + ", which is tuned");
  }
}

void lay_out_axes(TensorLayout& layout, const Config& defines, const Signature& interface) {
  const TensorSpec& tensor = *layout.spec;
  const std::size_t rank = tensor.shape.size();
  for (const TensorSpec::Axis& axis : tensor.shape)
    layout.axes.push_back(
        {.extent = simplified(axis.extent, defines), .name = free_name(axis.extent, defines)});
  layout.order.resize(rank);
  std::iota(layout.order.begin(), layout.order.end(), 0);
  std::ranges::stable_partition(layout.order,
                                [&](std::size_t axis) { return !has_unit_stride(tensor, axis, defines); });
  Expression dense = 1;
  for (std::size_t place = rank; place-- > 0;) {
    const std::size_t index = layout.order[place];
    TensorLayout::Axis& axis = layout.axes[index];
    const Expression stride =
        tensor.strides.empty() ? stride_name(layout.name, index) : simplified(tensor.strides[index], defines);
    const std::string name = free_name(stride, defines);
    const bool is_axis = std::ranges::count(layout.axes, name, &TensorLayout::Axis::name) != 0;
    const bool is_value = name.empty() || is_axis;
    if (!is_value && std::ranges::count(interface.parameters, name, &Parameter::name) != 0)
      axis.stride_parameter = name;
    axis.dense_stride = dense;
    axis.stride = is_value || !axis.stride_parameter.empty() ? stride : dense;
    dense = fmt::format("({}) * ({})", axis.extent.text(), axis.stride.text());
  }
}

}  // namespace

bool sets_type(const TensorSpec& tensor) { return !tensor.type.empty() && !parse_dtype(tensor.type); }

dtype stated_type(const TensorSpec& tensor, const Config& defines) {
  const Value* define = defines.find(tensor.type);
  // It may name another, as OUT_TYPE=TYPE does.
  if (const Value* named = define != nullptr ? defines.find(define->text()) : nullptr) define = named;
  return parse_dtype(define != nullptr ? define->text() : tensor.type).value_or(dtype::opaque);
}

std::vector<std::string> layout_defines(const TensorSpec& tensor, const Config& defines) {
  std::vector<std::string> names;
  for (const Expression& stride : tensor.strides) {
    const Syntax* syntax = Syntax::of(stride);
    if (syntax == nullptr || syntax->root.operation != Operation::conditional) continue;
    const Syntax::Node& condition = syntax->root.operands[0];
    if (condition.operation == Operation::variable && defines.contains(syntax->names[condition.index]))
      names.push_back(syntax->names[condition.index]);
  }
  return names;
}

bool has_unit_stride(const TensorSpec& tensor, std::size_t axis, const Config& defines) {
  if (tensor.strides.empty()) return false;
  const Syntax* syntax = Syntax::of(tensor.strides[axis]);
  if (syntax == nullptr) return Syntax::constant_of(tensor.strides[axis]) == 1;
  const Syntax::Node& node = decided(*syntax, defines);
  return node.operation == Operation::literal && syntax->literals[node.index] == 1;
}

void complete_tensors(Options& options, const std::string& kernel) {
  for (const auto& declared : options.tensors) {
    check_tensor(declared, options, kernel);
    const TensorSpec& tensor = declared.second;
    if (sets_type(tensor) && !tensor.among.empty() && !options.defines.contains(tensor.type))
      options.defines.set(tensor.type, tensor.among.front());
  }
  for (const auto& [name, tensor] : options.tensors) {
    if (sets_type(tensor) && !options.defines.contains(tensor.type))
      options.defines.set(tensor.type, dtype::f32);
  }
}

std::vector<TensorLayout> lay_out(std::span<const TensorSpecs::value_type> tensors, const Config& defines,
                                  const Signature& interface) {
  const std::vector<Parameter>& parameters = interface.parameters;
  std::vector<TensorLayout> layouts;
  auto pointer = parameters.begin();
  for (const auto& [name, tensor] : tensors) {
    const auto own = std::ranges::find(parameters, name, &Parameter::name);
    if (own == parameters.end() || own->kind != Parameter::Kind::pointer) {
      throw OptionError(
          fmt::format("{}: the tensor {} is not a pointer parameter{}", interface.name, name,
                      own == parameters.end() ? suggest(name, names_of(parameters, &Parameter::name)) : ""));
    }
    pointer = std::ranges::find(pointer, parameters.end(), Parameter::Kind::pointer, &Parameter::kind);
    if (pointer != own) {
      throw OptionError(
          fmt::format("{}: tensors are declared in the order of the pointers, so {} comes before {}",
                      interface.name, pointer->name, name));
    }
    if (tensor.is_written() && own->target_is_const)
      throw OptionError(fmt::format("{}: the tensor {} is written, but its parameter points to const",
                                    interface.name, name));
    const dtype type = tensor.type.empty() ? own->scalar : stated_type(tensor, defines);
    TensorLayout& layout = layouts.emplace_back(
        TensorLayout{.name = name,
                     .spec = &tensor,
                     .position = static_cast<std::size_t>(pointer++ - parameters.begin()),
                     .type = type,
                     .element_bits = type != dtype::opaque ? bits_of(type)
                                                           : 8 * std::max<std::size_t>(own->target_size, 1)});
    lay_out_axes(layout, defines, interface);
  }
  return layouts;
}

const TensorSpecs::value_type* mapped_tensor(const TensorSpecs& tensors, const Parameter& parameter) {
  if (parameter.kind != Parameter::Kind::tensor_map) return nullptr;
  const auto found =
      std::ranges::find_if(tensors, [&](const auto& each) { return each.first + "_map" == parameter.name; });
  return found != tensors.end() ? &*found : nullptr;
}

std::string stride_name(const std::string& tensor, std::size_t axis) {
  return fmt::format("{}_stride_{}", tensor, axis);
}

std::map<std::string, Expression> dense_strides(std::span<const TensorLayout> layouts) {
  std::map<std::string, Expression> strides;
  for (const TensorLayout& layout : layouts) {
    for (const TensorLayout::Axis& axis : layout.axes) {
      if (!axis.stride_parameter.empty()) strides.try_emplace(axis.stride_parameter, axis.dense_stride);
    }
  }
  return strides;
}

}  // namespace warptune

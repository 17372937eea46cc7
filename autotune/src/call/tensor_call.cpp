#include "call/tensor_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "call/tensor_defines.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

bool is_absent(const Argument* argument) {
  return argument == nullptr || (argument->rank < 0 && argument->memory.data == nullptr &&
                                 argument->memory.location == Memory::Location::unknown);
}

std::string declared_shape(const TensorLayout& layout) {
  return fmt::format("[{}]", fmt::join(names_of(layout.spec->shape, &TensorSpec::Axis::text), ", "));
}

/// Memory of known size counts as a tensor of one axis.
Tensor tensor_of(const Argument& argument, const TensorLayout& layout, std::string_view kernel) {
  Memory memory = argument.memory;
  if (memory.element_bytes == 0) memory = memory.as(layout.type);
  if (memory.element_bytes == 0 || (argument.rank < 0 && memory.bytes == Memory::unknown_size))
    refuse_tensor(kernel, layout.name,
                  "has no shape or no type; pass it as a Tensor, or pass every parameter");
  if (memory.type != dtype::opaque && memory.element_bytes != size_of(memory.type))
    refuse_tensor(kernel, layout.name, "holds complex numbers or vectors; pass a view of their parts");
  if (argument.rank > static_cast<int>(Tensor::most_axes))
    refuse_tensor(kernel, layout.name, fmt::format("has more than {} axes", Tensor::most_axes));
  if (argument.rank < 0)
    return {memory,
            {static_cast<std::int64_t>(is_packed(memory.type) ? 2 * memory.bytes
                                                              : memory.bytes / memory.element_bytes)}};
  return {memory, Tensor::Axes(argument.shape, argument.rank),
          Tensor::Axes(argument.strides, argument.strides != nullptr ? argument.rank : 0)};
}

std::span<const TensorSpecs::value_type> those_known(const TensorSpecs& tensors, const Signature& signature) {
  std::span known(tensors);
  while (known.size() > 1 && known.back().second.optional &&
         std::ranges::count(signature.parameters, known.back().first, &Parameter::name) == 0)
    known = known.first(known.size() - 1);
  return known;
}

}  // namespace

TensorInterface::TensorInterface(const TensorSpecs& tensors, Config own_defines, const Signature& parameters,
                                 const Defaults& own_defaults)
    : defines(std::move(own_defines)),
      declared(tensors.size()),
      signature(&parameters),
      defaults(&own_defaults),
      layouts(lay_out(those_known(tensors, parameters), defines, parameters)) {
  for (std::size_t position = 0; position < parameters.parameters.size(); ++position) {
    const std::string& name = parameters.parameters[position].name;
    const auto names_it = [&](const TensorLayout& layout) {
      return layout.name == name || std::ranges::any_of(layout.axes, [&](const TensorLayout::Axis& axis) {
               return axis.name == name || axis.stride_parameter == name;
             });
    };
    if (std::ranges::none_of(layouts, names_it)) others.push_back(position);
  }
}

bool TensorInterface::takes(const Call& call) const {
  const std::size_t count = call.arguments.size();
  return count < defaults->required() || (has_shapes(call) && count <= declared + others.size());
}

std::vector<std::string> TensorInterface::names() const {
  std::vector<std::string> all = names_of(layouts, &TensorLayout::name);
  for (const std::size_t position : others) all.push_back(signature->parameters[position].name);
  return all;
}

TensorCall::TensorCall(const TensorInterface& interface, const Call& given, bool lacks_outputs)
    : interface_(interface),
      given_(given),
      kernel_(interface.signature->name),
      arguments_(interface.signature->parameters.size()),
      hints_(given.hints.begin(), given.hints.end()),
      origins_(arguments_.size(), -1) {
  // With a number more, the same call would be one that passes every parameter, and mean something else.
  if (!has_shapes(given)) {
    throw ArgumentError(
        fmt::format("{}: a tensor is needed for {}, unless the call passes every parameter: {}", kernel_,
                    interface.layouts.front().name,
                    fmt::join(names_of(interface.signature->parameters, &Parameter::name), ", ")));
  }
  for (const Hint& hint : given.hints) {
    if (is_integer(hint.value.type))
      bindings_.push_back(
          {.name = hint.name, .value = static_cast<std::int64_t>(hint.value.bits), .source = "the call"});
  }
  // Bindings point into the tensors.
  tensors_.reserve(interface.layouts.size());
  for (std::size_t index = 0; index < interface.layouts.size(); ++index) {
    const TensorLayout& layout = interface.layouts[index];
    const Argument* argument = tensor_argument(given, index);
    arguments_[layout.position] = argument != nullptr ? *argument : Argument(nullptr);
    if (!interface.signature->parameters[layout.position].is_tensor) arguments_[layout.position].rank = -1;
    if (argument != nullptr) origins_[layout.position] = static_cast<int>(argument - given.arguments.data());
    if (!is_absent(argument)) {
      take(layout, *argument);
    } else if (layout.spec->optional || (layout.spec->output && lacks_outputs)) {
      missing_.push_back(&layout);
    } else {
      refuse_tensor(kernel_, layout.name, "is missing; it has the shape " + declared_shape(layout));
    }
  }
  for (const Given& tensor : tensors_) {
    if (tensor.is_broadcast && find(tensor.layout->axes[0].name) == nullptr)
      bindings_.push_back({.name = tensor.layout->axes[0].name,
                           .value = 1,
                           .source = tensor.layout->name,
                           .leading = Tensor::Axes()});
  }
  for (const TensorLayout* layout : missing_) bind_missing(*layout);
  take_others();
  fill_rest();
  for (const Given& tensor : tensors_) {
    check_expressions(tensor);
    for (const Given& other : tensors_) {
      if (tensor.layout->spec->is_written() && (&other < &tensor || !other.layout->spec->is_written()))
        keep_apart(tensor, other);
    }
  }
}

void TensorCall::refuse(const Given& tensor, const std::string& problem) const {
  refuse_tensor(kernel_, tensor.layout->name, problem);
}

const TensorCall::Binding* TensorCall::find(std::string_view name) const {
  const auto found = std::ranges::find(bindings_, name, &Binding::name);
  return found != bindings_.end() ? &*found : nullptr;
}

std::int64_t TensorCall::evaluate(const Expression& expression) const {
  const Call call = flat();
  return Scope{.kernel = kernel_,
               .constants = &interface_.defines,
               .parameters = interface_.signature->parameters,
               .hints = hints_}
      .integer(expression, {.call = &call});
}

void TensorCall::take(const TensorLayout& layout, const Argument& argument) {
  Given& tensor = tensors_.emplace_back(Given{{&layout}, &argument, tensor_of(argument, layout, kernel_)});
  tensor.check_type(kernel_, argument.memory);
  fold(tensor);
  static_cast<void>(tensor.checked_bytes(kernel_));
  for (std::size_t index = 0; index < layout.axes.size(); ++index) {
    const TensorLayout::Axis& axis = layout.axes[index];
    Binding extent{.name = axis.name, .value = tensor.shape[index], .source = layout.name};
    if (layout.spec->shape[index].is_starred)
      extent.leading = tensor.whole.shape().first(tensor.whole.shape().size() + 1 - tensor.rank());
    if (!axis.name.empty() && (index > 0 || !tensor.is_broadcast)) bind(tensor, extent);
  }
  for (std::size_t index = 0; index < layout.axes.size(); ++index) {
    const std::string& name = layout.axes[index].stride_parameter;
    if (!name.empty()) bind(tensor, {.name = name, .value = tensor.strides[index], .source = layout.name});
  }
}

/// Takes the leading axes as one. An axis that never steps may have any stride, so it gets the dense one.
void TensorCall::fold(Given& tensor) const {
  const TensorSpec& spec = *tensor.layout->spec;
  const Tensor::Axes shape = tensor.whole.shape();
  const Tensor::Axes strides = tensor.whole.strides();
  const bool is_starred = !spec.shape.empty() && spec.shape[0].is_starred;
  const std::size_t plain = tensor.rank() - (is_starred ? 1 : 0);
  if (shape.size() < plain || (shape.size() > plain && !is_starred))
    refuse(tensor, fmt::format("must have the shape {}, but has {}", declared_shape(*tensor.layout),
                               axes_text(shape)));
  const bool is_empty = std::ranges::count(shape, 0) != 0;
  std::ranges::copy(shape.last(plain), tensor.shape.begin() + (is_starred ? 1 : 0));
  std::ranges::copy(strides.last(plain), tensor.strides.begin() + (is_starred ? 1 : 0));
  if (is_starred) tensor.shape[0] = 1;
  for (std::size_t axis = shape.size() - plain; axis-- > 0;) {
    if (tensor.shape[0] == 1) {
      tensor.strides[0] = strides[axis];
    } else if (shape[axis] != 1 && !is_empty && strides[axis] != tensor.strides[0] * tensor.shape[0]) {
      refuse(
          tensor,
          fmt::format("has the strides {}, so the axes that make up {} are not evenly spaced; copy it first",
                      axes_text(strides), spec.shape[0].extent.text()));
    }
    if (__builtin_mul_overflow(tensor.shape[0], shape[axis], tensor.shape.data()))
      refuse(tensor, "is larger than any memory");
  }
  std::int64_t dense = 1;
  for (std::size_t place = tensor.rank(); place-- > 0;) {
    const std::size_t axis = tensor.layout->order[place];
    if (tensor.shape[axis] == 1 || is_empty) tensor.strides[axis] = dense;
    if (__builtin_mul_overflow(tensor.strides[axis], tensor.shape[axis], &dense))
      refuse(tensor, "is larger than any memory");
  }
  tensor.is_broadcast = spec.broadcast && shape.size() == plain;
  if (tensor.is_broadcast) tensor.strides[0] = 0;
}

void TensorCall::bind(const Given& tensor, const Binding& binding) {
  const auto known = std::ranges::find(bindings_, binding.name, &Binding::name);
  if (known == bindings_.end()) {
    bindings_.push_back(binding);
    return;
  }
  const bool both_lead = known->leading && binding.leading;
  if (known->value == binding.value &&
      (!both_lead || std::ranges::equal(*known->leading, *binding.leading))) {
    if (binding.leading) known->leading = binding.leading;
    return;
  }
  const auto text = [&](const Binding& each) {
    return both_lead && each.leading ? axes_text(*each.leading) : std::to_string(each.value);
  };
  const bool is_axis = std::ranges::count(tensor.layout->axes, binding.name, &TensorLayout::Axis::name) != 0;
  refuse(tensor, fmt::format("has the {} {}, so {} is {}, but {} has {}", is_axis ? "shape" : "strides",
                             axes_text(is_axis ? tensor.whole.shape() : tensor.whole.strides()), binding.name,
                             text(binding), known->source, text(*known)));
}

/// What only a tensor that is not there would tell is 0.
void TensorCall::bind_missing(const TensorLayout& layout) {
  for (const TensorLayout::Axis& axis : layout.axes) {
    if (!axis.name.empty() && find(axis.name) == nullptr && !layout.spec->optional)
      refuse_tensor(kernel_, layout.name,
                    fmt::format("cannot be made, since no input tells {0}; pass {1}, or {0} by name",
                                axis.name, layout.name));
    for (const std::string* name : {&axis.name, &axis.stride_parameter}) {
      if (!name->empty() && find(*name) == nullptr)
        bindings_.push_back({.name = *name, .value = 0, .source = layout.name});
    }
  }
}

void TensorCall::take_others() {
  auto position = interface_.others.begin();
  for (int origin = 0; origin < std::ssize(given_.arguments); ++origin) {
    if (std::ranges::count(origins_, origin) != 0) continue;
    // An optional tensor that an older bundle lacks may still be left out.
    const Argument& argument = given_.arguments[origin];
    if (interface_.declared > interface_.layouts.size() && argument.kind == Argument::Kind::memory &&
        is_absent(&argument))
      continue;
    if (position == interface_.others.end()) {
      throw ArgumentError(
          fmt::format("{}: takes {}, but was given {} arguments, of which too many are no tensors", kernel_,
                      fmt::join(interface_.names(), ", "), given_.arguments.size()));
    }
    origins_[*position] = origin;
    arguments_[*position] = argument;
    if (!interface_.signature->parameters[*position].is_tensor) arguments_[*position].rank = -1;
    ++position;
  }
}

/// From the axes and strides, or from hints, or else from the defaults. Axes that are no parameters become
/// hints.
void TensorCall::fill_rest() {
  const std::vector<Parameter>& parameters = interface_.signature->parameters;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const std::string& name = parameters[position].name;
    if (origins_[position] >= 0 || arguments_[position].kind == Argument::Kind::memory) continue;
    if (const Binding* binding = find(name)) {
      arguments_[position] = binding->value;
    } else if (const auto hint = std::ranges::find(given_.hints, name, &Hint::name);
               hint != given_.hints.end() && hint->value.kind == Argument::Kind::scalar) {
      arguments_[position] = hint->value;
    } else if (const std::optional<Argument> value = interface_.defaults->of(position, flat())) {
      arguments_[position] = *value;
    } else {
      throw ArgumentError(fmt::format("{}: no value is given for {}", kernel_, name));
    }
  }
  for (const Binding& binding : bindings_) {
    if (std::ranges::count(parameters, binding.name, &Parameter::name) == 0 &&
        std::ranges::count(hints_, binding.name, &Hint::name) == 0)
      hints_.push_back({.name = binding.name, .value = binding.value});
  }
}

void TensorCall::check_expressions(const Given& tensor) const {
  const TensorLayout& layout = *tensor.layout;
  for (std::size_t index = 0; index < layout.axes.size(); ++index) {
    const TensorLayout::Axis& axis = layout.axes[index];
    if (!axis.name.empty() || evaluate(axis.extent) == tensor.shape[index]) continue;
    refuse(tensor,
           fmt::format("has the shape {}, but must have {}, where {} is {}", axes_text(tensor.whole.shape()),
                       declared_shape(layout), axis.extent.text(), evaluate(axis.extent)));
  }
  for (std::size_t place = tensor.whole.memory().bytes != 0 ? layout.axes.size() : 0; place-- > 0;) {
    const std::size_t index = layout.order[place];
    const TensorLayout::Axis& axis = layout.axes[index];
    if (!axis.stride_parameter.empty() || evaluate(axis.extent) == 1 ||
        evaluate(axis.stride) == tensor.strides[index])
      continue;
    refuse(
        tensor,
        fmt::format("has the strides {}, but must be contiguous along {}, with the stride {}; copy it first",
                    axes_text(tensor.whole.strides()), axis.extent.text(), evaluate(axis.stride)));
  }
}

/// It goes by the first and last bytes, since tuning fills the gaps of a plain output too.
void TensorCall::keep_apart(const Given& written, const Given& other) {
  const auto origin = [&](const Given& tensor) {
    return static_cast<std::uint16_t>(origins_[tensor.layout->position]);
  };
  const Memory& one = written.argument->memory;
  const Memory& two = other.argument->memory;
  if (one.bytes == 0 || two.bytes == 0) return;
  const bool may_coincide = (written.layout->spec->may_alias == other.layout->name ||
                             other.layout->spec->may_alias == written.layout->name) &&
                            written.shape == other.shape && written.strides == other.strides &&
                            one.bytes == two.bytes;
  apart_.push_back({.written = origin(written), .other = origin(other), .may_coincide = may_coincide});
  if (written.layout->spec->updated && other.layout->spec->updated) {
    const auto [period, slab] = written.slabs();
    const auto [other_period, other_slab] = other.slabs();
    if (period == other_period && slab + other_slab <= period && period <= UINT32_MAX) {
      apart_.back().period = period;
      apart_.back().written_slab = slab;
      apart_.back().other_slab = other_slab;
    }
  }
  if (!apart_.back().holds(given_.arguments.data())) refuse(written, "overlaps " + other.layout->name);
}

std::vector<OutputShape> TensorCall::missing_outputs() const {
  std::vector<OutputShape> outputs;
  for (const TensorLayout* layout : missing_) {
    if (layout->spec->optional) continue;
    if (layout->type == dtype::opaque)
      refuse_tensor(kernel_, layout->name, "cannot be made, since it has no type");
    OutputShape& output =
        outputs.emplace_back(OutputShape{.name = layout->name, .type = layout->type, .shape = {}});
    for (const TensorLayout::Axis& axis : layout->axes) {
      const bool is_starred = &axis == layout->axes.data() && layout->spec->shape[0].is_starred;
      if (const auto leading = is_starred ? find(axis.name)->leading : std::nullopt) {
        output.shape.assign(leading->begin(), leading->end());
      } else {
        output.shape.push_back(evaluate(axis.extent));
      }
    }
    if (std::ranges::any_of(output.shape, [](std::int64_t extent) { return extent < 0; }))
      refuse_tensor(kernel_, layout->name, "cannot have the shape " + axes_text(output.shape));
  }
  return outputs;
}

}  // namespace warptune

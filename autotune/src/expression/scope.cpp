#include "expression/scope.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <warptune/error.hpp>

#include <utility>
#include "device/packing.hpp"
#include "device/target.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

Scalar number_of(const Argument& scalar, const Syntax& syntax) {
  if (is_floating(scalar.type)) return Scalar::of_real(load_number(scalar.type, &scalar.bits));
  if (scalar.type == dtype::u64 && scalar.bits > INT64_MAX) syntax.fail("integer overflow");
  return Scalar::of(static_cast<std::int64_t>(scalar.bits));
}

/// Packing says what is wrong with an argument, in the words that a launch would use.
[[noreturn]] void refuse(const Operand& operand, const Argument& argument, std::string_view kernel) {
  const PackSite site{.kernel = kernel, .position = operand.position + 1};
  std::vector<std::byte> ignored(operand.parameter->size);
  pack_argument(*operand.parameter, argument, ignored.data(), site);
  refuse_argument(*operand.parameter, site, "has no value that an expression can read");
}

Scalar read(const Operand& operand, const Frame& frame, const Syntax& syntax, std::uint32_t index,
            std::string_view kernel) {
  switch (operand.kind) {
    case Operand::Kind::constant: return operand.constant;
    case Operand::Kind::tuned: return frame.tuned[operand.position];
    case Operand::Kind::argument: {
      const Argument& argument = frame.call->arguments[operand.position];
      if (argument.kind == Argument::Kind::scalar) return number_of(argument, syntax);
      if (argument.kind != Argument::Kind::memory || operand.parameter->kind == Parameter::Kind::scalar) {
        refuse(operand, argument, kernel);
      }
      return Scalar::of(reinterpret_cast<std::intptr_t>(argument.memory.data));
    }
    case Operand::Kind::field: {
      const Argument& argument = frame.call->arguments[operand.position];
      if (argument.kind != Argument::Kind::object || argument.memory.bytes != operand.parameter->size) {
        refuse(operand, argument, kernel);
      }
      const auto* field = static_cast<const std::byte*>(argument.memory.data) + operand.offset;
      return number_of(Argument::scalar(operand.type, field), syntax);
    }
    case Operand::Kind::axis: {
      const Argument& tensor = frame.call->arguments[operand.position];
      if (std::cmp_less(operand.offset, tensor.rank)) return Scalar::of(tensor.shape[operand.offset]);
      const Memory& memory = tensor.memory;
      if (tensor.rank >= 0 || operand.offset != 0 || memory.bytes == Memory::unknown_size)
        syntax.fail(operand.parameter->name + " has no axis " + std::to_string(operand.offset), "",
                    std::string(kernel));
      return Scalar::of(static_cast<std::int64_t>(memory.bytes / std::max(memory.element_bytes, 1U)));
    }
    default: {
      const std::string& name = syntax.names[index];
      const auto hint = std::ranges::find(frame.call->hints, name, &Hint::name);
      if (hint == frame.call->hints.end() || hint->value.kind != Argument::Kind::scalar) {
        syntax.fail("no value for '" + name + "'", "; pass a number as wt::Hint{\"" + name + "\", value}",
                    std::string(kernel));
      }
      return number_of(hint->value, syntax);
    }
  }
}

std::int64_t to_whole(Scalar value, const Syntax& syntax, std::string_view kernel) {
  if (value.kind == Scalar::Kind::integer) return value.integer;
  if (value.kind == Scalar::Kind::real && value.real == std::trunc(value.real) &&
      std::fabs(value.real) < 0x1p63) {
    return static_cast<std::int64_t>(value.real);
  }
  syntax.fail("the result " + value.to_value().to_string() + " is not an integer", "; divide with // or cdiv",
              std::string(kernel));
}

/// Such as "x.shape[1]", of a launcher's tensor.
std::optional<Operand> find_axis(std::span<const Parameter> parameters, std::string_view path) {
  const std::string_view name = path.substr(0, path.find('.'));
  const std::string_view rest = path.substr(name.size());
  const auto tensor = std::ranges::find(parameters, name, &Parameter::name);
  if (tensor == parameters.end() || !tensor->is_tensor || rest.size() != std::size(".shape[0]") - 1 ||
      !rest.starts_with(".shape["))
    return std::nullopt;
  return Operand{.kind = Operand::Kind::axis,
                 .position = static_cast<std::size_t>(tensor - parameters.begin()),
                 .offset = static_cast<std::size_t>(rest[rest.size() - 2] - '0'),
                 .parameter = &*tensor};
}

void add_paths(const Parameter& part, const std::string& path, std::vector<std::string>& paths) {
  if (part.is_tensor) paths.push_back(path + ".shape[0]");
  if (part.kind != Parameter::Kind::record) {
    paths.push_back(part.kind == Parameter::Kind::array ? path + "[0]" : path);
    return;
  }
  for (const Parameter& field : part.fields) add_paths(field, path + "." + field.name, paths);
}

}  // namespace

std::optional<Place> find_place(std::span<const Parameter> parameters, std::string_view path) {
  const auto take_name = [&path] {
    const std::string_view name = path.substr(0, path.find_first_of(".["));
    path.remove_prefix(name.size());
    return name;
  };
  const auto parameter = std::ranges::find(parameters, take_name(), &Parameter::name);
  if (parameter == parameters.end()) return std::nullopt;
  Place place{
      .position = static_cast<std::size_t>(parameter - parameters.begin()), .offset = 0, .part = &*parameter};
  while (!path.empty()) {
    const std::vector<Parameter>& fields = place.part->fields;
    const bool indexes = path[0] == '[';
    if (place.part->kind != (indexes ? Parameter::Kind::array : Parameter::Kind::record)) return std::nullopt;
    path.remove_prefix(1);
    const std::string_view step = take_name();
    if (indexes) {
      std::size_t index = 0;
      const char* end = std::from_chars(step.data(), step.data() + step.size(), index).ptr;
      if (step.size() < 2 || step.substr(end - step.data()) != "]" || fields[0].size == 0 ||
          index >= place.part->size / fields[0].size) {
        return std::nullopt;
      }
      place.offset += index * fields[0].size;
      place.part = fields.data();
    } else {
      const auto field = std::ranges::find(fields, step, &Parameter::name);
      if (field == fields.end()) return std::nullopt;
      place.offset += field->offset;
      place.part = &*field;
    }
  }
  return place;
}

std::optional<Operand> Scope::find(std::string_view name) const {
  if (const auto axis = std::ranges::find(tuned, name); axis != tuned.end()) {
    return Operand{.kind = Operand::Kind::tuned, .position = static_cast<std::size_t>(axis - tuned.begin())};
  }
  if (const Value* value = constants != nullptr ? constants->find(name) : nullptr) {
    return Operand{.constant = Scalar::borrow(*value)};
  }
  if (const std::optional<Place> place = find_place(parameters, name)) {
    const Parameter& whole = parameters[place->position];
    const Parameter::Kind kind = place->part->kind;
    if (kind == Parameter::Kind::scalar || kind == Parameter::Kind::pointer ||
        kind == Parameter::Kind::unknown) {
      return Operand{.kind = place->part == &whole ? Operand::Kind::argument : Operand::Kind::field,
                     .position = place->position,
                     .offset = place->offset,
                     .type = kind == Parameter::Kind::pointer ? dtype::u64 : place->part->scalar,
                     .parameter = &whole};
    }
  }
  if (const std::optional<Operand> axis = find_axis(parameters, name)) return axis;
  if (std::ranges::count(hints, name, &Hint::name) != 0) return Operand{.kind = Operand::Kind::hint};
  if (const Value* value = device != nullptr ? device->find(name) : nullptr)
    return Operand{.constant = Scalar::borrow(*value)};
  return std::nullopt;
}

bool Scope::knows_all(const Expression& expression) const {
  return std::ranges::all_of(expression.names(),
                             [this](const std::string& name) { return find(name).has_value(); });
}

Operand Scope::require(const Syntax& syntax, const std::string& name) const {
  if (const std::optional<Operand> operand = find(name)) return *operand;
  std::vector<std::string> known(tuned.begin(), tuned.end());
  for (const Parameter& parameter : parameters) add_paths(parameter, parameter.name, known);
  for (const Hint& hint : hints) known.emplace_back(hint.name);
  for (const Config* values : {constants, device}) {
    if (values == nullptr) continue;
    for (const auto& item : *values) known.push_back(item.first);
  }
  syntax.fail("unknown name '" + name + "'",
              suggest(name, known) + (parameters.empty() ? "" : " (a call passes any other value as a Hint)"),
              std::string(kernel));
}

std::int64_t Scope::integer(const Expression& expression, const Frame& frame) const {
  const Syntax* syntax = Syntax::of(expression);
  if (syntax == nullptr) return Syntax::constant_of(expression);
  const Scalar value = syntax->evaluate([&](std::uint32_t index) {
    return read(require(*syntax, syntax->names[index]), frame, *syntax, index, kernel);
  });
  return to_whole(value, *syntax, kernel);
}

std::optional<Scalar> Scope::constant(const Syntax& syntax, const Syntax::Node& node) const {
  struct Unknown {};
  try {
    return syntax.evaluate(node, [&](std::uint32_t index) {
      const std::optional<Operand> operand = find(syntax.names[index]);
      if (!operand || operand->kind != Operand::Kind::constant) throw Unknown{};
      return operand->constant;
    });
  } catch (const Unknown&) {
    return std::nullopt;
  }
}

bool Scope::may_hold(const Expression& expression) const {
  const Syntax* syntax = Syntax::of(expression);
  if (syntax == nullptr) return expression.empty() || Syntax::constant_of(expression) != 0;
  const std::optional<Scalar> value = constant(*syntax, syntax->root);
  return !value || value->is_true();
}

BoundExpression::BoundExpression(const Expression& expression, const Scope& scope, std::int64_t fallback)
    : expression_(expression),
      syntax_(Syntax::of(expression)),
      constant_(expression.empty() ? fallback : Syntax::constant_of(expression)),
      kernel_(scope.kernel) {
  if (syntax_ == nullptr) return;
  for (const std::string& name : syntax_->names) operands_.push_back(scope.require(*syntax_, name));
}

Scalar BoundExpression::evaluate(const Frame& frame) const {
  if (syntax_ == nullptr) return Scalar::of(constant_);
  const auto read_operand = [&](std::uint32_t index) {
    return read(operands_[index], frame, *syntax_, index, kernel_);
  };
  return syntax_->root.operation == Operation::variable ? read_operand(0) : syntax_->evaluate(read_operand);
}

std::int64_t BoundExpression::integer(const Frame& frame) const {
  return syntax_ == nullptr ? constant_ : to_whole(evaluate(frame), *syntax_, kernel_);
}

bool BoundExpression::reads_call() const {
  return std::ranges::any_of(operands_, [](const Operand& operand) {
    return operand.kind != Operand::Kind::constant && operand.kind != Operand::Kind::tuned;
  });
}

std::size_t BoundExpression::tuned_needed() const {
  std::size_t needed = 0;
  for (const Operand& operand : operands_) {
    if (operand.kind == Operand::Kind::tuned) needed = std::max(needed, operand.position + 1);
  }
  return needed;
}

std::vector<BoundExpression> bind_all(std::span<const Expression> expressions, const Scope& scope) {
  std::vector<BoundExpression> bound;
  bound.reserve(expressions.size());
  for (const Expression& expression : expressions) bound.emplace_back(expression, scope);
  return bound;
}

Config arch_values(const std::string& arch) {
  const Target target = Target::named(arch);
  return {{"arch", target.capability},
          {"is_cpu", target.is_host()},
          {"max_shared_bytes", target.max_shared_bytes()}};
}

Config device_values(const DeviceInfo& device) {
  return arch_values(device.arch)
      .update({{"sm_count", device.sm_count},
               {"max_shared_bytes", device.max_shared_bytes},
               {"max_threads", device.max_threads},
               {"l2_bytes", device.l2_bytes}});
}

}  // namespace warptune

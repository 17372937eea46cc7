#include "call/argument_parts.hpp"

#include <cstring>

namespace warptune {
namespace {

Value value_of(const Argument& scalar) {
  if (is_floating(scalar.type)) return load_number(scalar.type, &scalar.bits);
  return static_cast<std::int64_t>(scalar.bits);
}

void add_fields(const Parameter& part, const std::byte* bytes, const std::string& path, Config& shape) {
  if (part.kind == Parameter::Kind::scalar) shape.set(path, value_of(Argument::scalar(part.scalar, bytes)));
  if (part.kind != Parameter::Kind::record) return;
  for (const Parameter& field : part.fields)
    add_fields(field, bytes + field.offset, path + "." + field.name, shape);
}

}  // namespace

std::optional<Layout> layout_of(const Argument& argument) {
  if (argument.rank < 0) return std::nullopt;
  return Layout{
      .shape = {argument.shape, argument.shape + argument.rank},
      .strides = {argument.strides, argument.strides + (argument.strides != nullptr ? argument.rank : 0)}};
}

void redirect_at(void* place, FunctionRef<void*(const void*)> redirect) {
  void* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), place, sizeof pointer);
  pointer = redirect(pointer);
  std::memcpy(place, static_cast<void*>(&pointer), sizeof pointer);
}

void for_each_pointer(const Parameter& part, std::size_t offset, const std::string& path,
                      FunctionRef<void(const Parameter&, std::size_t, const std::string&)> visit) {
  if (part.kind == Parameter::Kind::pointer) {
    visit(part, offset, path);
  } else if (part.kind == Parameter::Kind::record) {
    for (const Parameter& field : part.fields)
      for_each_pointer(field, offset + field.offset, path + "." + field.name, visit);
  } else if (part.kind == Parameter::Kind::array && part.scalar == dtype::opaque) {
    const Parameter& element = part.fields.front();
    for (std::size_t index = 0; index * element.size < part.size; ++index) {
      for_each_pointer(element, offset + (index * element.size), path + "[" + std::to_string(index) + "]",
                       visit);
    }
  }
}

Config shape_of(const Call& call, const Signature& interface) {
  Config shape;
  for (std::size_t position = 0; position < call.arguments.size(); ++position) {
    const Argument& argument = call.arguments[position];
    const Parameter& parameter = interface.parameters[position];
    if (argument.kind == Argument::Kind::scalar && parameter.kind != Parameter::Kind::pointer)
      shape.set(parameter.name, value_of(argument));
    for (int axis = 0; parameter.is_tensor && axis < argument.rank; ++axis)
      shape.set(parameter.name + ".shape[" + std::to_string(axis) + "]", argument.shape[axis]);
    if (argument.kind == Argument::Kind::object)
      add_fields(parameter, static_cast<const std::byte*>(argument.memory.data), parameter.name, shape);
  }
  for (const Hint& hint : call.hints) {
    if (hint.value.kind == Argument::Kind::scalar) shape.set(hint.name, value_of(hint.value));
  }
  return shape;
}

}  // namespace warptune

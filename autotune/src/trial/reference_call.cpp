#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/reference.hpp>

#include "device/backend.hpp"
#include "system/suggest.hpp"

namespace warptune {

const Argument& ReferenceCall::operator[](std::string_view parameter) const {
  const auto found = std::ranges::find(signature->parameters, parameter, &Parameter::name);
  if (found != signature->parameters.end()) return arguments[found - signature->parameters.begin()];
  throw ArgumentError(fmt::format("{}: the reference asks for '{}', which is not a parameter{}",
                                  signature->name, parameter,
                                  suggest(parameter, names_of(signature->parameters, &Parameter::name))));
}

Value ReferenceCall::value(std::string_view parameter) const {
  const Argument& argument = (*this)[parameter];
  if (argument.kind != Argument::Kind::scalar)
    throw ArgumentError(fmt::format("{}: {} is not a number", signature->name, parameter));
  if (is_floating(argument.type)) return load_number(argument.type, &argument.bits);
  return argument.type == dtype::u64 ? Value(argument.bits) : Value(static_cast<std::int64_t>(argument.bits));
}

std::size_t ReferenceCall::count_of(std::string_view parameter, dtype type, std::size_t element_bytes) const {
  const Argument& argument = (*this)[parameter];
  if (argument.kind != Argument::Kind::memory || argument.memory.bytes == Memory::unknown_size)
    throw ArgumentError(fmt::format("{}: {} is not memory of known size", signature->name, parameter));
  const dtype held = argument.memory.type;
  if (held != type && held != dtype::opaque && type != dtype::opaque) {
    throw ArgumentError(fmt::format("{}: {} holds {} values, not {}", signature->name, parameter,
                                    cuda_name(held), cuda_name(type)));
  }
  return argument.memory.bytes / element_bytes;
}

void ReferenceCall::check_output(std::string_view parameter, std::size_t given, std::size_t count) const {
  // An input is the caller's own memory.
  if (std::ranges::find(signature->parameters, parameter, &Parameter::name)->target_is_const)
    throw ArgumentError(
        fmt::format("{}: the reference writes {}, which is an input", signature->name, parameter));
  if (given != count) {
    throw ArgumentError(fmt::format("{}: {} has {} values, but the reference gives {}", signature->name,
                                    parameter, count, given));
  }
}

void ReferenceCall::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) backend_of(stream.device()).copy(stream.native(), to, from, bytes);
  stream.synchronize();
}

}  // namespace warptune

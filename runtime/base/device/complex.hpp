#pragma once

#include <warptune/signature.hpp>

namespace warptune {

/// The type of both parts of a struct of two floats, as `cuFloatComplex`, `double2` and the `complex`
/// templates are. Opaque for any other parameter.
inline dtype complex_part(const Parameter& parameter) {
  const std::vector<Parameter>& fields = parameter.fields;
  // A struct with a base has no `scalar` of its own.
  const bool is_pair = fields.size() == 2 && fields[0].kind == Parameter::Kind::scalar &&
                       fields[1].kind == Parameter::Kind::scalar && fields[0].scalar == fields[1].scalar;
  const dtype part = is_pair ? fields[0].scalar : parameter.scalar;
  const bool is_two_floats =
      parameter.kind == Parameter::Kind::record && is_floating(part) && parameter.size == 2 * size_of(part);
  return is_two_floats ? part : dtype::opaque;
}

inline bool takes_complex(const Parameter& parameter) { return complex_part(parameter) != dtype::opaque; }

inline bool is_complex(const Argument& argument) {
  return argument.kind == Argument::Kind::object && is_floating(argument.type) &&
         argument.memory.bytes == 2 * size_of(argument.type);
}

inline bool has_other_precision(const Argument& argument, const Parameter& parameter) {
  return is_complex(argument) && takes_complex(parameter) && argument.memory.bytes != parameter.size;
}

}  // namespace warptune

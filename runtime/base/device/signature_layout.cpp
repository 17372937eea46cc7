#include <fmt/format.h>

#include <warptune/error.hpp>

#include "device/packing.hpp"
#include "device/tensor_map.hpp"

namespace warptune {

void place_parameters(Signature& signature) {
  signature.size = 0;
  for (Parameter& parameter : signature.parameters) {
    parameter.offset = (signature.size + parameter.alignment - 1) / parameter.alignment * parameter.alignment;
    signature.size = parameter.offset + parameter.size;
  }
}

Signature completed_signature(std::string name, std::vector<Parameter> parameters) {
  for (Parameter& parameter : parameters) {
    const bool is_typed = parameter.scalar != dtype::opaque;
    std::string type(is_typed ? cuda_name(parameter.scalar) : "void");
    if (parameter.kind == Parameter::Kind::pointer) {
      parameter.size = parameter.alignment = sizeof(void*);
      parameter.target_size = size_of(parameter.scalar);
      type = fmt::format("{}{} *", parameter.target_is_const ? "const " : "", type);
    } else if (parameter.kind == Parameter::Kind::tensor_map) {
      parameter.size = sizeof(cuda::EncodedTensorMap);
      parameter.alignment = alignof(cuda::EncodedTensorMap);
      type = "CUtensorMap";
    } else if (parameter.kind == Parameter::Kind::scalar && is_typed && !is_packed(parameter.scalar)) {
      parameter.size = parameter.alignment = size_of(parameter.scalar);
    } else {
      throw CompileError("the parameter " + parameter.name + " must be a number, a pointer or a tensor map");
    }
    if (parameter.type.empty()) parameter.type = std::move(type);
  }
  Signature signature{.name = std::move(name), .parameters = std::move(parameters)};
  place_parameters(signature);
  return signature;
}

}  // namespace warptune

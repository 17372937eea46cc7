#include "structs.hpp"

#include <warptune/error.hpp>

#include "arguments.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

void add_leaves(Parameter field, std::size_t offset, const std::string& path,
                std::vector<Parameter>& leaves) {
  if (field.kind == Parameter::Kind::record) {
    for (const Parameter& inner : field.fields)
      add_leaves(inner, offset + inner.offset, path + "." + inner.name, leaves);
  } else if (field.kind == Parameter::Kind::array) {
    if (field.fields.empty() || field.fields.front().size == 0) return;
    const Parameter& element = field.fields.front();
    for (std::size_t index = 0; index < field.size / element.size; ++index)
      add_leaves(element, offset + (index * element.size), path + "[" + std::to_string(index) + "]", leaves);
  } else {
    field.name = path;
    field.offset = offset;
    leaves.push_back(std::move(field));
  }
}

}  // namespace

nb::bytes pack_struct(const Signature& signature, std::size_t position, nb::handle values) {
  const Parameter& parameter = signature.parameters.at(position);
  Signature flat{.name = signature.name, .size = parameter.size};
  add_leaves(parameter, 0, parameter.name, flat.parameters);
  Arguments arguments;
  for (const Parameter& leaf : flat.parameters) {
    if (!arguments.add(nb::object(values[leaf.name.c_str()])))
      throw ArgumentError(signature.name + ": " + leaf.declaration() + " takes a number or a tensor");
  }
  std::vector<std::byte> bytes(parameter.size);
  flat.pack_list(bytes, arguments.values());
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace warptune::python

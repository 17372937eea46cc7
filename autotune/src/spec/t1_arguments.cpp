#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "spec/kernel_source.hpp"
#include "spec/t1.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_arguments = 256;

constexpr auto element_types = std::to_array<std::pair<std::string_view, dtype>>({
    {"bool", dtype::boolean},
    {"int8", dtype::i8},
    {"int16", dtype::i16},
    {"int32", dtype::i32},
    {"int64", dtype::i64},
    {"uint8", dtype::u8},
    {"uint16", dtype::u16},
    {"uint32", dtype::u32},
    {"uint64", dtype::u64},
    {"half", dtype::f16},
    {"float", dtype::f32},
    {"double", dtype::f64},
});

class ArgumentReader {
 public:
  ArgumentReader(const T1Node& node, const T1Node& kernel, const Space& space)
      : node_(node), kernel_(kernel), space_(space), argument_{.origin = node.origin()} {}

  ArgumentSpec read(const DeclaredParameter& parameter) {
    if (node_["MemoryType"].text() == "Scalar") {
      argument_.value = constant(node_["FillValue"]);
      return argument_;
    }
    if (node_["MemType"].text_or("") == "Constant")
      node_.warn("it is passed as an ordinary buffer, and no __constant__ variable is filled");
    argument_.size = {constant(node_["Size"])};
    read_type(parameter);
    read_fill();
    return argument_;
  }

 private:
  /// Arguments are made once, for all configurations.
  [[nodiscard]] Expression constant(const T1Node& node) const {
    const Expression expression = read_t1_expression(node, kernel_, space_);
    Config fixed;
    for (const std::string& name : expression.names()) {
      const auto axis = std::ranges::find(space_.axes(), name, &Space::Axis::name);
      if (axis == space_.axes().end()) continue;
      if (axis->values.size() > 1)
        node.fail(fmt::format("all configurations share the arguments; write max({0}) for {0}", name));
      fixed.set(name, axis->values.front());
    }
    return fixed.empty() ? expression : node.expression(expression.evaluate(fixed).to_string());
  }

  void read_type(const DeclaredParameter& parameter) {
    const T1Node node = node_["Type"];
    if (!node) return;
    const std::string name = node.text();
    for (const auto& [element, type] : element_types) {
      for (const int lanes : {1, 2, 3, 4, 8, 16}) {
        if (name != (lanes == 1 ? std::string(element) : fmt::format("{}{}", element, lanes))) continue;
        argument_.type = cuda_name(type);
        // A size counts what the pointer points to, which for "float4" may still be floats.
        if (lanes > 1 && parameter.declaration.find(name) == std::string::npos)
          argument_.size.emplace_back(lanes);
        return;
      }
    }
    node.fail("a buffer of " + text::quote(name) +
              " cannot be made; give a type such as int32, float or half2");
  }

  void read_fill() {
    const T1Node value = node_["FillValue"];
    const std::string kind = node_["FillType"].text_or("Constant");
    if (kind == "Constant") {
      argument_.value = value ? constant(value) : Expression(0);
    } else if (kind == "Random") {
      if (value && value.number() > 0) argument_.range = {0, value.expression()};
    } else if (kind == "Generator") {
      argument_.value = read_t1_expression(node_["DataSource"], kernel_, space_);
    } else {
      node_["FillType"].fail(
          text::quote(kind) +
          " is not read; give Constant, Random or Generator, or pass a .npy file with --set");
    }
  }

  const T1Node& node_;
  const T1Node& kernel_;
  const Space& space_;
  ArgumentSpec argument_;
};

std::vector<T1Node> passed_arguments(const T1Node& list) {
  std::vector<T1Node> nodes = list.elements();
  if (nodes.size() > most_arguments) list.fail(fmt::format("there are more than {}", most_arguments));
  std::erase_if(nodes, [](const T1Node& node) {
    const std::string kind = node["MemoryType"].text();
    if (kind == "Scalar" || kind == "Vector") return false;
    if (kind != "Symbol") {
      node["MemoryType"].fail(text::quote(kind) +
                              " is not read; give Scalar or Vector, and SharedMemory for shared memory");
    }
    node.warn("it is a Symbol, which is left out: no __constant__ variable is filled");
    return true;
  });
  return nodes;
}

}  // namespace

void read_t1_arguments(const T1Node& kernel, Spec& spec) {
  const std::vector<T1Node> nodes = passed_arguments(kernel["Arguments"]);
  // T1 passes arguments by position and a spec by name, and T1's names need not be the kernel's.
  const std::vector<DeclaredParameter> declared = declared_parameters(spec.source.text(), spec.options.name);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const T1Node& node = nodes[index];
    if (declared.size() != nodes.size() && !node["Name"]) {
      node.fail(fmt::format("the source declares no {} with {} parameter(s), so each argument needs a Name",
                            text::quote(spec.options.name), nodes.size()));
    }
    const DeclaredParameter parameter =
        declared.size() == nodes.size() ? declared[index] : DeclaredParameter{.name = node["Name"].text()};
    ArgumentSpec argument = ArgumentReader(node, kernel, spec.options.space).read(parameter);
    if (!spec.arguments.emplace(parameter.name, std::move(argument)).second)
      node.fail("an earlier argument is named " + text::quote(parameter.name) + " too");
  }
}

}  // namespace warptune

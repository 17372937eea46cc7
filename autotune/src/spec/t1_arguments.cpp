#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "spec/buffer_data.hpp"
#include "spec/kernel_source.hpp"
#include "spec/t1.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_arguments = 256;
constexpr std::size_t largest_variable = std::size_t{16} << 20;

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
    argument_.size = {constant(node_["Size"])};
    read_type(parameter);
    read_fill();
    return argument_;
  }

  ArgumentSpec read_variable() {
    if (!node_["Type"]) node_["Type"].fail("it is missing");
    const bool is_one = node_["MemoryType"].text() == "Scalar" || !node_["Size"];
    argument_.size = {is_one ? Expression(1) : constant(node_["Size"])};
    read_type({});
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

bool is_symbol(const T1Node& node) { return node["MemoryType"].text() == "Symbol"; }

bool is_constant_memory(const T1Node& node) { return node["MemType"].text_or("") == "Constant"; }

std::vector<T1Node> listed_arguments(const T1Node& list) {
  std::vector<T1Node> nodes = list.elements();
  if (nodes.size() > most_arguments) list.fail(fmt::format("there are more than {}", most_arguments));
  for (const T1Node& node : nodes) {
    const std::string kind = node["MemoryType"].text();
    if (kind != "Scalar" && kind != "Vector" && kind != "Symbol") {
      node["MemoryType"].fail(
          text::quote(kind) +
          " is not read; give Scalar, Vector or Symbol, and SharedMemory for shared memory");
    }
  }
  return nodes;
}

/// Fills the variable that has the argument's name. `seed` gives it the random values of a buffer of that
/// name.
void read_variable(const T1Node& node, const T1Node& kernel, const std::string& seed, Spec& spec) {
  const std::string name = node["Name"].text_or("");
  const std::string source = spec.source.text();
  const bool may_be_in_header =
      !name.empty() && source.find("#include \"") != std::string::npos && !spec.arguments.contains(name);
  if (!may_be_in_header && !declares_device_variable(source, name)) {
    node.warn(
        fmt::format("the source declares no __constant__ variable {}, so {}", text::quote(name),
                    is_symbol(node) ? "a Symbol is left out" : "it is only passed, as an ordinary buffer"));
    return;
  }
  const ArgumentSpec data = ArgumentReader(node, kernel, spec.options.space).read_variable();
  const Scope scope{.kernel = spec.options.name, .constants = &spec.options.defines};
  if (measure_buffer(data, {}, seed, scope).second > largest_variable)
    node["Size"].fail("a variable has at most 16 MiB");
  spec.variables[name] = make_buffer_data(data, {}, seed, scope);
}

}  // namespace

void read_t1_arguments(const T1Node& kernel, Spec& spec) {
  const std::vector<T1Node> nodes = listed_arguments(kernel["Arguments"]);
  // T1 passes arguments by position and a spec by name, and T1's names need not be the kernel's.
  const std::vector<DeclaredParameter> declared = declared_parameters(spec.source.text(), spec.options.name);
  // Kernel Tuner passes constant memory to the kernel too, which need not take it.
  const auto is_variable = [](const T1Node& node) { return is_symbol(node) || is_constant_memory(node); };
  const bool takes_no_constants =
      !declared.empty() && std::ssize(declared) == std::ranges::count_if(nodes, std::not_fn(is_variable));
  const auto is_passed = [&](const T1Node& node) {
    return takes_no_constants ? !is_variable(node) : !is_symbol(node);
  };
  const auto passed = std::ranges::count_if(nodes, is_passed);
  const bool goes_by_position = std::ssize(declared) == passed;
  std::size_t position = 0;
  for (const T1Node& node : nodes) {
    std::string name = node["Name"].text_or("");
    if (is_passed(node)) {
      if (!goes_by_position && !node["Name"]) {
        node.fail(fmt::format("the source declares no {} with {} parameter(s), so each argument needs a Name",
                              text::quote(spec.options.name), passed));
      }
      const DeclaredParameter parameter =
          goes_by_position ? declared[position++] : DeclaredParameter{.name = name};
      name = parameter.name;
      if (!spec.arguments.emplace(name, ArgumentReader(node, kernel, spec.options.space).read(parameter))
               .second)
        node.fail("an earlier argument is named " + text::quote(name) + " too");
    }
    if (is_variable(node)) read_variable(node, kernel, name, spec);
  }
}

}  // namespace warptune

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <warptune/t1.hpp>

#include "spec/t1.hpp"
#include "spec/t1_values.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_parameters = 256;
constexpr std::size_t most_values_each = 4096;
constexpr std::size_t most_values_in_all = 16'384;

/// Python's `/` makes 2.0 of an int, and `not` makes 0 of a bool.
Value as_type(const Value& given, const std::string& type, const T1Node& node) {
  if (type != "int" && type != "uint" && type != "bool") return given;
  const Value value = given.is_text() ? Value::parse(text::lower(given.text())) : given;
  if (value.is_text()) node.fail(fmt::format("{} is not of the type {}", text::quote(given.text()), type));
  const auto real = value.as<double>();
  const bool is_whole = value.is_integer() || (real == std::trunc(real) && std::fabs(real) < 0x1p63);
  if (!is_whole || (type != "int" && real < 0) || (type == "bool" && real > 1))
    node.fail(fmt::format("{} is not of the type {}", value.to_string(), type));
  return type == "bool" ? Value(real != 0) : Value(value.as<std::int64_t>());
}

/// An axis's first value is its default.
void move_to_front(std::vector<Value>& values, const T1Node& node) {
  const Value given = node.value();
  const Value wanted = given.is_text() ? Value::parse(given.text()) : given;
  const auto found = std::ranges::find_if(values, [&](const Value& value) {
    if (value.is_text() || wanted.is_text()) return value.to_string() == given.to_string();
    return value.as<double>() == wanted.as<double>();
  });
  if (found == values.end()) {
    node.warn(text::quote(given.to_string()) + " is not among the values, so the first is the default");
    return;
  }
  std::rotate(values.begin(), found, found + 1);
}

std::vector<Value> read_values(const T1Node& parameter, std::size_t& effort) {
  const T1Node node = parameter["Values"];
  std::vector<Value> values;
  if (node.is_text()) {
    values = evaluate_python_list(node.text(), node.origin(), effort);
  } else {
    for (const T1Node& element : node.elements()) values.push_back(element.value());
  }
  if (values.empty() || values.size() > most_values_each)
    node.fail(
        fmt::format("it gives {} values, but a parameter needs 1 to {}", values.size(), most_values_each));
  const std::string type = parameter["Type"].text_or("");
  for (Value& value : values) value = as_type(value, type, node);
  if (const std::vector<T1Node> defaults = parameter["Default"].elements(); !defaults.empty())
    move_to_front(values, defaults.front());
  return values;
}

}  // namespace

Space read_t1_space(const T1Node& document) {
  const T1Node parameters = document["ConfigurationSpace"]["TuningParameters"];
  if (!parameters) parameters.fail("it is missing");
  Space space;
  std::size_t effort = 0;
  std::size_t total = 0;
  for (const T1Node& parameter : parameters.elements()) {
    const std::string name = parameter["Name"].text();
    if (!text::is_name(name)) parameter.fail(text::quote(name) + " cannot be the name of a define");
    if (std::ranges::count(space.axes(), name, &Space::Axis::name) != 0)
      parameter.fail("an earlier parameter is named " + text::quote(name) + " too");
    std::vector<Value> values = read_values(parameter, effort);
    total += values.size();
    if (space.axes().size() == most_parameters || total > most_values_in_all) {
      parameter.fail(fmt::format("a space can have {} parameters, with {} values in all", most_parameters,
                                 most_values_in_all));
    }
    space.tune(name, std::move(values));
  }
  for (const T1Node& condition : document["ConfigurationSpace"]["Conditions"].elements())
    space.where((condition.is_text() ? condition : condition["Expression"]).expression());
  return space;
}

Space load_t1_space(const std::filesystem::path& path) { return read_t1_space(T1Node::load(path)); }

}  // namespace warptune

#include "options/option_json.hpp"

#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

// As the library's own macro, but not inline, and a field that is absent keeps its default.
#define WARPTUNE_READ_FIELD(field) \
  if (const auto found = in.find(#field); found != in.end()) found->get_to(value.field);
#define WARPTUNE_WRITE_FIELD(field) out[#field] = value.field;
#define WARPTUNE_STORED(Type, ...)                                               \
  void to_json(json& out, const Type& value) {                                   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WARPTUNE_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                              \
  void from_json(const json& in, Type& value) {                                  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WARPTUNE_READ_FIELD, __VA_ARGS__))  \
  }

namespace warptune {

using nlohmann::json;

dtype read_dtype(const json& in) {
  if (!in.is_number_unsigned() || in > dtype::f64) throw FileError("a type is unknown");
  return in.get<dtype>();
}

void to_json(json& out, const Value& value) {
  if (value.is_text()) out = value.text();
  if (value.is_integer()) out = value.as<std::int64_t>();
  if (value.is_real()) out = value.as<double>();
  if (value.is_bool()) out = value.as<bool>();
}
void from_json(const json& in, Value& value) {
  if (in.is_string()) value = in.get<std::string>();
  if (in.is_number_integer()) value = in.get<std::int64_t>();
  if (in.is_number_float()) value = in.get<double>();
  if (in.is_boolean()) value = in.get<bool>();
}

void to_json(json& out, const Config& config) {
  out = json::array();
  for (const auto& [name, value] : config) out.push_back(json::array({name, value}));
}
void from_json(const json& in, Config& config) {
  for (const json& item : in) config.set(item.at(0).get<std::string>(), item.at(1).get<Value>());
}

void to_json(json& out, const Expression& expression) { out = expression.text(); }
void from_json(const json& in, Expression& expression) {
  const auto text = in.get<std::string>();
  expression = text.empty() ? Expression() : Expression(text);
}

WARPTUNE_STORED(Space::Axis, name, values)
void to_json(json& out, const Space& space) {
  out = {{"configs", space.configs()}, {"axes", space.axes()}, {"where", json::array()}};
  for (const Space::Constraint& constraint : space.constraints())
    out["where"].push_back(constraint.expression);
}
void from_json(const json& in, Space& space) {
  if (!in.at("configs").empty()) space = Space(in.at("configs").get<std::vector<Config>>());
  for (const auto& axis : in.at("axes").get<std::vector<Space::Axis>>()) space.tune(axis.name, axis.values);
  for (const json& constraint : in.at("where")) space.where(constraint.get<Expression>());
}

void to_json(json& out, const TensorMap::Axes& axes) {
  out = std::vector<Expression>(axes.begin(), axes.end());
}
void from_json(const json& in, TensorMap::Axes& axes) {
  for (const json& axis : in) axes.push_back(axis.get<Expression>());
}

WARPTUNE_STORED(TensorMap::Target, name)
WARPTUNE_STORED(TensorMap, memory, shape, strides, box, swizzle, fill, type, read_only)
WARPTUNE_STORED(Workspace, bytes, zeroed)
WARPTUNE_STORED(Stage, kernel, grid, when, num_warps, block, shared_bytes, cluster, cooperative, pdl,
                signature)
WARPTUNE_STORED(Implementation, name, when, kernel, defines, num_warps, block, space, grid, shared_bytes,
                cluster, cooperative, pdl, tensor_maps, workspaces, stages)
WARPTUNE_STORED(Options, name, defines, num_warps, block, space, key, grid, shared_bytes, cluster,
                cooperative, pdl, extents, tensor_maps, workspaces, specialize, stages, implementations,
                flags, max_registers, compiler, keys_kept, defaults, flops, bytes)

void to_json(json& out, const VariableSettings& settings) {
  out = json::object();
  for (const auto& [name, setting] : settings.all()) {
    const Argument& value = setting.value;
    if (value.kind == Argument::Kind::memory && !setting.is_array) {
      throw OptionError("the variable " + name + " is set to a pointer, which no file can hold");
    }
    const char* kind = value.kind == Argument::Kind::scalar ? "scalar" : "struct";
    out[name] = {{"kind", setting.is_array ? "array" : kind},
                 {"type", setting.is_array ? value.memory.type : value.type},
                 {"bits", value.bits},
                 {"bytes", setting.bytes}};
  }
}
void from_json(const json& in, VariableSettings& settings) {
  for (const auto& [name, setting] : in.items()) {
    const auto bytes = std::as_bytes(std::span(setting.at("bytes").get_ref<const std::string&>()));
    Argument scalar;
    scalar.type = read_dtype(setting.at("type"));
    scalar.bits = setting.at("bits");
    if (setting.at("kind") == "array") {
      settings.set_array(name, Memory(bytes).as(scalar.type));
    } else {
      settings.set_value(name, setting.at("kind") == "scalar" ? scalar : Argument::object(bytes));
    }
  }
}

}  // namespace warptune

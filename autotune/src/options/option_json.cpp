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
  if (!in.is_number_unsigned() || in >= detail::dtype_table.size()) throw FileError("a type is unknown");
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

void to_json(json& out, const TensorSpec::Axis& axis) { out = axis.text(); }
void from_json(const json& in, TensorSpec::Axis& axis) { axis = in.get<std::string>(); }

WARPTUNE_STORED(TensorMap::Target, name)
WARPTUNE_STORED(TensorMap, memory, shape, strides, box, swizzle, fill, type, read_only)
WARPTUNE_STORED(Workspace, bytes, zeroed)

namespace {

template <class T>
json json_of(const T& value) {
  return value;
}
/// Only `error` is kept: a bundle cannot tune, so it takes any other policy as `nearest`.
json json_of(const std::optional<OnMiss>& policy) {
  return policy == OnMiss::error ? json(on_miss_names[static_cast<std::size_t>(*policy)]) : json();
}

template <class T>
void read_json(const json& in, T& value) {
  in.get_to(value);
}
void read_json(const json& in, std::vector<dtype>& types) {
  for (const json& each : in) types.push_back(read_dtype(each));
}
void read_json(const json& in, std::optional<OnMiss>& policy) {
  if (in == json_of(std::optional(OnMiss::error))) policy = OnMiss::error;
}

template <class Owner>
void write_options(json& out, const Owner& owner) {
  for_each_option<Owner>([&]<class Row>(const Row& row) {
    if constexpr (Row::stored == Stored::bundles) {
      if (json value = json_of(owner.*row.member); !value.is_null()) out[row.name] = std::move(value);
    }
  });
}

/// An option that is absent keeps its default.
template <class Owner>
void read_options(const json& in, Owner& owner) {
  for_each_option<Owner>([&]<class Row>(const Row& row) {
    if constexpr (Row::stored == Stored::bundles) {
      if (const auto found = in.find(row.name); found != in.end()) read_json(*found, owner.*row.member);
    }
  });
}

template <class T>
constexpr bool lists_parts =
    std::is_same_v<T, std::vector<Stage>> || std::is_same_v<T, std::vector<Implementation>>;

/// Calls `visit(name, row, owner)` for each option that a bundle keeps, also in stages and implementations.
template <class Owner>
void walk_options(const Owner& owner, const std::string& prefix, auto& visit) {
  for_each_option<Owner>([&]<class Row>(const Row& row) {
    if constexpr (Row::stored == Stored::bundles) visit(prefix + row.name, row, owner);
    if constexpr (lists_parts<typename Row::Type>) {
      for (const auto& part : owner.*row.member) walk_options(part, prefix + row.name + ".", visit);
    } else if constexpr (std::is_same_v<typename Row::Type, TensorSpecs>) {
      for (const auto& part : owner.*row.member) walk_options(part.second, prefix + row.name + ".", visit);
    }
  });
}

}  // namespace

void to_json(json& out, const TensorSpec& tensor) { write_options(out, tensor); }
void from_json(const json& in, TensorSpec& tensor) { read_options(in, tensor); }
void to_json(json& out, const Stage& stage) { write_options(out, stage); }
void from_json(const json& in, Stage& stage) { read_options(in, stage); }
void to_json(json& out, const Implementation& implementation) { write_options(out, implementation); }
void from_json(const json& in, Implementation& implementation) { read_options(in, implementation); }
void to_json(json& out, const Options& options) { write_options(out, options); }
void from_json(const json& in, Options& options) { read_options(in, options); }

std::vector<NeededFeature> needed_features(const Options& options, int since) {
  std::vector<NeededFeature> features;
  const auto add = [&]<class Owner>(const std::string& name, const auto& row, const Owner& owner) {
    if (row.since < since) return;
    const json value = json_of(owner.*row.member);
    if (value == json_of(Owner().*row.member)) return;
    features.push_back({.name = name,
                        .value = value.dump(-1, ' ', false, json::error_handler_t::replace),
                        .invalidates = row.invalidates,
                        .since = row.since});
  };
  walk_options(options, "", add);
  return features;
}

std::set<std::string> known_features() {
  std::set<std::string> names;
  const auto add = [&](std::string name, const auto& /*row*/, const auto& /*owner*/) {
    names.insert(std::move(name));
  };
  walk_options(Options{.tensors = TensorSpecs(1),
                       .stages = {Stage()},
                       .implementations = {Implementation{.stages = {Stage()}}}},
               "", add);
  return names;
}

}  // namespace warptune

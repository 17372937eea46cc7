// A bundle is the line "warptune-bundle <version> <hash>", and then MessagePack that has this hash.

#include <fmt/format.h>

#include <charconv>
#include <warptune/error.hpp>

#include "compile/binary_json.hpp"
#include "cpu/host.hpp"
#include "store/bundled_kernel.hpp"
#include "system/digest.hpp"

namespace warptune {

using nlohmann::json;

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Space::Axis, name, values)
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

void to_json(json& out, const Table& table) { out = table.to_json(); }
void from_json(const json& in, Table& table) { table = Table::from_json(in.get<std::string>()); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorMap::Target, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorMap, memory, shape, strides, box, swizzle, fill, type,
                                                read_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Workspace, bytes, zeroed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Stage, kernel, grid, when, num_warps, block, shared_bytes,
                                                cluster, cooperative, pdl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Implementation, name, when, kernel, defines, num_warps, block,
                                                space, grid, shared_bytes, cluster, cooperative, pdl,
                                                tensor_maps, workspaces, stages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Options, name, defines, num_warps, block, space, key, grid,
                                                shared_bytes, cluster, cooperative, pdl, extents, tensor_maps,
                                                workspaces, specialize, stages, implementations, flags,
                                                max_registers, compiler, keys_kept, defaults)

void to_json(json& out, const ReadyVariant& variant) {
  out = {{"implementation", variant.implementation},
         {"arch", variant.arch},
         {"config", variant.config},
         {"code", variant.code},
         {"binaries", json::array()}};
  if (variant.arch == "cpu") out["cpu"] = cpu_level();
  for (const auto& binary : variant.binaries) {
    out["binaries"].push_back(binary ? json(*binary) : json());
    // The log holds timings and paths, and the same input must give the same bytes.
    for (const char* unused : {"ptx", "ir", "log"}) {
      if (binary) out["binaries"].back().erase(unused);
    }
  }
}
void from_json(const json& in, ReadyVariant& variant) {
  variant = {.implementation = in.at("implementation"),
             .arch = in.at("arch"),
             .config = in.at("config").get<Config>(),
             .code = in.at("code")};
  // Code for a newer processor than this one must not be found.
  if (const std::string level = in.value("cpu", ""); !cpu_level().starts_with(level)) variant.arch = level;
  for (const json& binary : in.at("binaries"))
    variant.binaries.push_back(binary.is_null() ? nullptr : std::make_shared<Binary>(binary.get<Binary>()));
}

void to_json(json& out, const VariableSettings& settings) {
  out = json::object();
  for (const auto& [name, setting] : settings.all()) {
    const Argument& value = setting.value;
    if (value.kind == Argument::Kind::memory && !setting.is_array) {
      throw OptionError("the variable " + name +
                        " is set to a pointer, which a bundle cannot hold; set it after loading instead");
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
    scalar.type = setting.at("type");
    scalar.bits = setting.at("bits");
    if (setting.at("kind") == "array") {
      settings.set_array(name, Memory(bytes).as(scalar.type));
    } else {
      settings.set_value(name, setting.at("kind") == "scalar" ? scalar : Argument::object(bytes));
    }
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BundledKernel, options, interface, table, variants, variables)

namespace {

constexpr std::string_view magic = "warptune-bundle ";
constexpr int format_version = 1;

std::string header_for(std::string_view body) {
  return fmt::format("{}{} {}\n", magic, format_version, digest(body));
}

}  // namespace

bool is_bundle(std::string_view bytes) { return bytes.starts_with(magic); }

std::string encode_bundle(const std::vector<BundledKernel>& kernels) {
  const std::string body = to_bytes({{"kernels", kernels}});
  return header_for(body) + body;
}

std::vector<BundledKernel> decode_bundle(std::string_view bytes, const std::string& origin) {
  if (!is_bundle(bytes)) throw FileError(origin + ": it is not a bundle");
  int version = 0;
  std::from_chars(bytes.data() + magic.size(), bytes.data() + bytes.size(), version);
  if (version > format_version) {
    throw FileError(fmt::format("{}: it has bundle format version {}, but this release reads version {}",
                                origin, version, format_version));
  }
  const std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(header_for(body))) throw FileError(origin + ": the bundle is truncated or damaged");
  try {
    return json::from_msgpack(body).at("kernels");
  } catch (const json::exception& error) {
    throw FileError(origin + ": the bundle cannot be read: " + error.what());
  }
}

}  // namespace warptune

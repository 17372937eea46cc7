#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>
#include <warptune/table.hpp>

namespace warptune {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "warptune-table";
constexpr int format_version = 1;
/// Deeper than any table. The JSON library recurses, so it must not be given more.
constexpr int max_depth = 16;

Json write_config(const Config& config) {
  Json object = Json::object();
  for (const auto& [name, value] : config) {
    if (value.is_integer()) object[name] = value.as<std::int64_t>();
    if (value.is_bool()) object[name] = value.as<bool>();
    // JSON has no infinity, which a key may be.
    const bool is_number = value.is_real() && std::isfinite(value.as<double>());
    if (is_number) object[name] = value.as<double>();
    if (value.is_text() || (value.is_real() && !is_number)) object[name] = value.to_string();
  }
  return object;
}

/// To the nanosecond, which is finer than any timer.
double rounded(double microseconds) { return std::round(microseconds * 1000) / 1000; }

constexpr std::array resource_fields{
    std::pair{"registers", &Resources::registers}, std::pair{"shared_bytes", &Resources::shared_bytes},
    std::pair{"stack_bytes", &Resources::stack_bytes}, std::pair{"spill_bytes", &Resources::spill_bytes}};

/// What is zero is left out.
void add_resources(Json& candidate, const Resources& resources) {
  for (const auto& [name, member] : resource_fields) {
    if (resources.*member != 0) candidate[name] = resources.*member;
  }
  if (resources.serialized_wgmma) candidate["serialized_wgmma"] = true;
}

Json write_entry(const TableEntry& entry) {
  Json candidates = Json::array();
  for (const Measurement& each : entry.candidates) {
    candidates.push_back({{"config", write_config(each.config)},
                          {"time_us", rounded(each.time_us)},
                          {"spread_us", rounded(each.spread_us)}});
    add_resources(candidates.back(), each.resources);
  }
  Json rejected = Json::array();
  for (const Rejection& each : entry.rejected) {
    rejected.push_back(
        {{"config", write_config(each.config)}, {"reason", to_string(each.reason)}, {"detail", each.detail}});
    add_resources(rejected.back(), each.resources);
  }
  return {{"kernel", entry.kernel},
          {"implementation", entry.implementation},
          {"defines", write_config(entry.defines)},
          {"device", entry.device},
          {"arch", entry.arch},
          {"driver", entry.driver},
          {"compiler", entry.compiler},
          {"identity", entry.identity},
          {"space", entry.space},
          {"code", entry.code},
          {"key", write_config(entry.key)},
          {"config", write_config(entry.config)},
          {"time_us", rounded(entry.time_us)},
          {"spread_us", rounded(entry.spread_us)},
          {"checked", to_string(entry.checked)},
          {"contended", entry.contended},
          {"candidates", std::move(candidates)},
          {"rejected", std::move(rejected)}};
}

/// Spreads the outer levels over lines, and keeps each configuration and candidate on one, for review.
void print(const Json& value, int depth, std::string& out) {
  constexpr int fields_of_an_entry = 3;
  const bool is_flat = !value.is_structured() || value.empty() || depth > fields_of_an_entry ||
                       (depth == fields_of_an_entry && value.is_object());
  if (is_flat) {
    // A compiler's message may quote a source that is not UTF-8.
    out += value.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
  out += value.is_object() ? "{" : "[";
  for (auto item = value.begin(); item != value.end(); ++item) {
    out += (item == value.begin() ? "\n  " : ",\n  ") + indent +
           (value.is_object() ? "\"" + item.key() + "\": " : "");
    print(item.value(), depth + 1, out);
  }
  out += "\n" + indent + (value.is_object() ? "}" : "]");
}

const Json& field(const Json& object, const char* name, bool (Json::*has_type)() const noexcept,
                  const char* type) {
  const auto found = object.find(name);
  if (found == object.end() || !((*found).*has_type)())
    throw FileError(fmt::format("\"{}\" must be {}", name, type));
  return *found;
}

std::string read_text(const Json& object, const char* name) {
  return field(object, name, &Json::is_string, "text");
}
double read_number(const Json& object, const char* name) {
  return field(object, name, &Json::is_number, "a number");
}
const Json& read_list(const Json& object, const char* name) {
  return field(object, name, &Json::is_array, "a list");
}

Config read_config(const Json& object, const char* name) {
  Config config;
  for (const auto& [key, value] : field(object, name, &Json::is_object, "an object").items()) {
    if (value.is_structured() || value.is_null())
      throw FileError(fmt::format("\"{}\" in \"{}\" must be a number or text", key, name));
    if (value.is_string()) config.set(key, value.get<std::string>());
    if (value.is_boolean()) config.set(key, value.get<bool>());
    if (value.is_number_float()) config.set(key, value.get<double>());
    if (value.is_number_integer()) config.set(key, value.get<std::int64_t>());
  }
  return config;
}

bool read_flag(const Json& object, const char* name) {
  return object.contains(name) && field(object, name, &Json::is_boolean, "true or false").get<bool>();
}

Resources read_resources(const Json& candidate) {
  Resources resources{.serialized_wgmma = read_flag(candidate, "serialized_wgmma")};
  for (const auto& [name, member] : resource_fields) {
    if (candidate.contains(name))
      resources.*member = field(candidate, name, &Json::is_number_integer, "an integer");
  }
  return resources;
}

template <class Enum>
Enum read_choice(const Json& object, const char* name, Enum last) {
  const std::string text = read_text(object, name);
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    if (to_string(static_cast<Enum>(index)) == text) return static_cast<Enum>(index);
  }
  throw FileError(fmt::format("\"{}\" cannot be \"{}\"", name, text));
}

TableEntry read_entry(const Json& object) {
  TableEntry entry;
  for (const auto& [name, member] : {std::pair{"kernel", &entry.kernel},
                                     {"implementation", &entry.implementation},
                                     {"device", &entry.device},
                                     {"arch", &entry.arch},
                                     {"driver", &entry.driver},
                                     {"compiler", &entry.compiler},
                                     {"identity", &entry.identity},
                                     {"space", &entry.space},
                                     {"code", &entry.code}}) {
    *member = read_text(object, name);
  }
  entry.defines = read_config(object, "defines");
  entry.key = read_config(object, "key");
  entry.config = read_config(object, "config");
  entry.time_us = read_number(object, "time_us");
  entry.spread_us = read_number(object, "spread_us");
  entry.checked = read_choice(object, "checked", Check::reference);
  entry.contended = read_flag(object, "contended");
  for (const Json& each : read_list(object, "candidates")) {
    entry.candidates.push_back({.config = read_config(each, "config"),
                                .time_us = read_number(each, "time_us"),
                                .spread_us = read_number(each, "spread_us"),
                                .resources = read_resources(each)});
  }
  for (const Json& each : read_list(object, "rejected")) {
    entry.rejected.push_back({.config = read_config(each, "config"),
                              .reason = read_choice(each, "reason", Reason::timeout),
                              .detail = read_text(each, "detail"),
                              .resources = read_resources(each)});
  }
  return entry;
}

Json parse(std::string_view text) {
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > max_depth) throw FileError("it is nested too deeply to be a tuning table");
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw FileError(std::string(message.substr(message.find("] ") + 2)));
  }
}

}  // namespace

std::string Table::to_json() const {
  Json entries = Json::array();
  for (const TableEntry& entry : entries_) entries.push_back(write_entry(entry));
  std::string text;
  print({{"format", format_name}, {"version", format_version}, {"entries", std::move(entries)}}, 0, text);
  return text + "\n";
}

Table Table::from_json(std::string_view json, const std::string& origin) {
  std::string place;
  try {
    const Json document = parse(json);
    if (!document.contains("format") || document["format"] != format_name)
      throw FileError("it is not a tuning table");
    if (const double version = read_number(document, "version"); version != format_version) {
      throw FileError(fmt::format("it has table format version {}, but this release reads version {}",
                                  version, format_version));
    }
    Table table;
    std::size_t number = 0;
    for (const Json& entry : read_list(document, "entries")) {
      place = fmt::format("entry {}: ", ++number);
      table.add(read_entry(entry));
    }
    return table;
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}: {}{}", origin, place, error.what()));
  }
}

}  // namespace warptune

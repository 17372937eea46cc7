#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>
#include <warptune/simulate.hpp>

#include "simulate/gzip.hpp"
#include "simulate/indexed_axis.hpp"
#include "spec/text.hpp"
#include "store/json_limits.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

using nlohmann::json;

constexpr std::size_t largest_file = std::size_t{512} << 20;
constexpr std::size_t most_recorded_values = std::size_t{1} << 25;
constexpr std::size_t most_recorded_axes = 256;

constexpr double microseconds_per_millisecond = 1000;
/// Older versions of Kernel Tuner give this time to a failure.
constexpr double failure_time = 1e20;

/// Kernel Tuner closes the cache and the document only when it finishes; until then each entry ends in a
/// comma.
json parse_open_ended(std::string& text) {
  check_json_limits(text, JsonFormat::text, most_recorded_values);
  std::string cause;
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    cause = error.what();
  }
  text.erase(text.find_last_not_of(", \t\r\n") + 1);
  for (int braces = 1; braces <= 2; ++braces) {
    text += '}';
    if (json::accept(text)) return json::parse(text);
  }
  constexpr std::size_t longest_cause = 200;
  throw FileError("it is not JSON: " + cause.substr(cause.find(' ') + 1, longest_cause));
}

const json& member(const json& object, std::string_view name, json::value_t type,
                   const char* owner = "a Kernel Tuner cache file") {
  const auto found = object.find(name);
  if (found != object.end() && found->type() == type) return *found;
  throw FileError(fmt::format("it lacks the {} \"{}\" that {} has", json(type).type_name(), name, owner));
}

std::string optional_text(const json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : std::string();
}

Value to_value(const json& value, const std::string& parameter) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  if (std::ranges::any_of(value, &json::is_structured))
    throw FileError(
        fmt::format("a value of '{}' is nested; expected a number, text or a flat list", parameter));
  return value.dump();
}

void check_parameter_count(std::size_t count) {
  if (count > most_recorded_axes)
    throw FileError(fmt::format("it has more than {} parameters", most_recorded_axes));
}

/// A cache that was reused with other parameter lists has values that its header lacks, so those are added.
Point read_point(const std::string& key, const json& entry, std::vector<IndexedAxis>& axes) {
  Point point;
  for (IndexedAxis& axis : axes) {
    const auto found = entry.find(axis.name());
    if (found == entry.end()) throw FileError(fmt::format("the entry \"{}\" has no '{}'", key, axis.name()));
    point.push_back(axis.index_of(to_value(*found, axis.name())));
  }
  return point;
}

std::optional<double> to_time_us(const std::string& key, const json& time, double unit_us) {
  if (time.is_string() || time.is_null()) return std::nullopt;
  if (!time.is_number() || !(time.get<double>() * unit_us > 0)) {
    throw FileError(
        fmt::format("the time of the entry \"{}\" must be a positive number, or text for a failure", key));
  }
  if (time.get<double>() >= failure_time) return std::nullopt;
  return time.get<double>() * unit_us;
}

// Kernel Tuner's cache

std::vector<IndexedAxis> read_cache_axes(const json& document) {
  const json& values = member(document, "tune_params", json::value_t::object);
  const json& names = member(document, "tune_params_keys", json::value_t::array);
  check_parameter_count(names.size());
  std::vector<IndexedAxis> axes;
  for (const json& name : names) {
    if (!name.is_string() || std::ranges::count(axes, name.get<std::string>(), &IndexedAxis::name) != 0)
      throw FileError("\"tune_params_keys\" must hold the parameters' names, each once");
    IndexedAxis& axis = axes.emplace_back(name.get<std::string>());
    for (const json& value : member(values, axis.name(), json::value_t::array))
      axis.index_of(to_value(value, axis.name()));
  }
  return axes;
}

RecordedSpace read_cache(const json& document) {
  if (!document.contains("cache"))
    throw FileError(R"(it has neither the "cache" of a Kernel Tuner cache file nor the "results" of T4)");
  const json& entries = member(document, "cache", json::value_t::object);
  RecordedSpace space{.kernel = optional_text(document, "kernel_name"),
                      .device = optional_text(document, "device_name")};
  std::vector<IndexedAxis> axes = read_cache_axes(document);
  for (const auto& [key, entry] : entries.items()) {
    Point point = read_point(key, entry, axes);
    if (!entry.contains("time")) throw FileError(fmt::format("the entry \"{}\" has no 'time'", key));
    space.times_us[std::move(point)] = to_time_us(key, entry["time"], microseconds_per_millisecond);
  }
  for (const IndexedAxis& axis : axes) space.dimensions.push_back(axis.axis());
  return space;
}

// T4

double microseconds_in(const std::string& unit, double if_empty) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({
      {"ns", 1e-3},
      {"nanosecond", 1e-3},
      {"us", 1},
      {"\u00B5s", 1},
      {"microsecond", 1},
      {"ms", 1e3},
      {"millisecond", 1e3},
      {"milisecond", 1e3},
      {"s", 1e6},
      {"second", 1e6},
  });
  if (unit.empty()) return if_empty;
  std::string name = text::lower(unit);
  if (name.ends_with("seconds")) name.pop_back();
  for (const auto& [known, microseconds] : units) {
    if (name == known) return microseconds;
  }
  throw FileError("the time unit " + text::quote(unit) +
                  " is unknown; give seconds, milliseconds, microseconds or nanoseconds");
}

const json& configuration_of(const json& result) {
  return member(result, "configuration", json::value_t::object, "each T4 result");
}

/// A result that breaks a constraint is no part of the space.
bool is_in_space(const json& result) { return optional_text(result, "invalidity") != "constraints"; }

/// T4 lists no axes, so they come from the results. Numbers are sorted, so that the order in which a search
/// happened to measure them gives nothing away.
std::vector<IndexedAxis> read_t4_axes(const json& results, std::string_view bytes) {
  std::vector<IndexedAxis> axes;
  if (results.empty()) return axes;
  const json& first = configuration_of(results.front());
  check_parameter_count(first.size());
  for (const auto& item : first.items()) axes.emplace_back(item.key());
  // The parser sorts an object's names, so their order comes from the text.
  const std::string_view written =
      bytes.substr(std::min(bytes.find("\"configuration\""), bytes.size()), 16'384);
  std::ranges::stable_sort(axes, {},
                           [&](const IndexedAxis& axis) { return written.find('"' + axis.name() + "\":"); });
  for (std::size_t index = 0; index < results.size(); ++index) {
    const json& configuration = configuration_of(results[index]);
    if (configuration.size() > axes.size())
      throw FileError(fmt::format("the entry \"results[{}]\" has more parameters than the first", index));
    if (is_in_space(results[index])) read_point(fmt::format("results[{}]", index), configuration, axes);
  }
  for (IndexedAxis& axis : axes) axis.sort_if_numbers();
  return axes;
}

std::optional<double> read_t4_time_us(const std::string& key, const json& result, double unit_us) {
  const std::string invalidity = optional_text(result, "invalidity");
  const auto correctness = result.find("correctness");
  const bool is_wrong = correctness != result.end() && (*correctness == 0 || *correctness == false);
  if (is_wrong || (!invalidity.empty() && invalidity != "correct")) return std::nullopt;

  const json* times = nullptr;
  if (result.contains("times") && result["times"].contains("runtimes")) times = &result["times"]["runtimes"];
  if (result.contains("measurements")) {
    for (const json& measurement : result["measurements"]) {
      if (text::lower(optional_text(measurement, "name")) != "time" || !measurement.contains("value"))
        continue;
      times = &measurement["value"];
      unit_us = microseconds_in(optional_text(measurement, "unit"), unit_us);
      break;
    }
  }
  if (times == nullptr || times->empty())
    throw FileError(fmt::format("the entry \"{}\" has no measurement named 'time', and no runtimes", key));
  // A lone number iterates as a list of one.
  double sum = 0;
  for (const json& time : *times) {
    const std::optional<double> time_us = to_time_us(key, time, unit_us);
    if (!time_us) return std::nullopt;
    sum += *time_us;
  }
  return sum / static_cast<double>(times->size());
}

RecordedSpace read_t4(const json& document, std::string_view bytes) {
  const json& results = member(document, "results", json::value_t::array, "a T4 file");
  const std::string unit =
      document.contains("metadata") ? optional_text(document["metadata"], "timeunit") : "";
  const double unit_us = microseconds_in(unit, microseconds_per_millisecond);
  std::vector<IndexedAxis> axes = read_t4_axes(results, bytes);
  RecordedSpace space;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (!is_in_space(results[index])) continue;
    const std::string key = fmt::format("results[{}]", index);
    const std::optional<double> time_us = read_t4_time_us(key, results[index], unit_us);
    // A search may list a configuration again, and then the first time counts.
    std::optional<double>& kept = space.times_us[read_point(key, configuration_of(results[index]), axes)];
    if (!kept) kept = time_us;
  }
  for (const IndexedAxis& axis : axes) space.dimensions.push_back(axis.axis());
  return space;
}

}  // namespace

RecordedSpace RecordedSpace::load(const std::filesystem::path& path) {
  std::string bytes = read_file(path, largest_file);
  try {
    if (is_gzip(bytes)) bytes = gunzip(bytes, largest_file);
    bytes = decode_text(std::move(bytes));
    const json document = parse_open_ended(bytes);
    const bool is_t4 = document.contains("results") && !document.contains("cache");
    RecordedSpace space = is_t4 ? read_t4(document, bytes) : read_cache(document);
    if (std::ranges::none_of(space.times_us, [](const auto& each) { return each.second.has_value(); }))
      throw FileError("it has no configuration with a time");
    return space;
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace warptune

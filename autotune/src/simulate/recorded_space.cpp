#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>
#include <warptune/simulate.hpp>

#include "simulate/gzip.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

using Json = nlohmann::json;

constexpr double microseconds_per_millisecond = 1000;
/// Older versions of Kernel Tuner give this time to a failure.
constexpr double failure_time = 1e20;

/// Kernel Tuner closes the cache and the document only when it finishes; until then each entry ends in a
/// comma.
Json parse_open_ended(std::string text) {
  std::string cause;
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    cause = error.what();
  }
  text.erase(text.find_last_not_of(", \t\r\n") + 1);
  for (int braces = 1; braces <= 2; ++braces) {
    text += '}';
    if (Json::accept(text)) return Json::parse(text);
  }
  constexpr std::size_t longest_cause = 200;
  throw FileError("it is not JSON: " + cause.substr(cause.find(' ') + 1, longest_cause));
}

const Json& member(const Json& object, const std::string& name, Json::value_t type) {
  const auto found = object.find(name);
  if (found != object.end() && found->type() == type) return *found;
  throw FileError(
      fmt::format("it lacks the {} \"{}\" that a Kernel Tuner cache file has", Json(type).type_name(), name));
}

std::string optional_text(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : std::string();
}

Value to_value(const Json& value, const std::string& parameter) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  if (std::ranges::any_of(value, &Json::is_structured))
    throw FileError(
        fmt::format("a value of '{}' is nested; expected a number, text or a flat list", parameter));
  return value.dump();
}

std::vector<Space::Axis> read_dimensions(const Json& document) {
  const Json& values = member(document, "tune_params", Json::value_t::object);
  std::vector<Space::Axis> dimensions;
  for (const Json& name : member(document, "tune_params_keys", Json::value_t::array)) {
    if (!name.is_string()) throw FileError("\"tune_params_keys\" must hold the parameters' names");
    Space::Axis& axis = dimensions.emplace_back();
    axis.name = name.get<std::string>();
    for (const Json& value : member(values, axis.name, Json::value_t::array)) {
      axis.values.push_back(to_value(value, axis.name));
    }
  }
  return dimensions;
}

/// A cache that was reused with other parameter lists has values that its header lacks, so those are added.
Point read_point(const std::string& key, const Json& entry, std::vector<Space::Axis>& dimensions) {
  Point point;
  for (Space::Axis& axis : dimensions) {
    const auto found = entry.find(axis.name);
    if (found == entry.end()) throw FileError(fmt::format("the entry \"{}\" has no '{}'", key, axis.name));
    const Value value = to_value(*found, axis.name);
    point.push_back(static_cast<std::uint32_t>(std::ranges::find(axis.values, value) - axis.values.begin()));
    if (point.back() == axis.values.size()) axis.values.push_back(value);
  }
  return point;
}

std::optional<double> read_time_us(const std::string& key, const Json& entry) {
  const auto time = entry.find("time");
  if (time == entry.end()) throw FileError(fmt::format("the entry \"{}\" has no 'time'", key));
  if (time->is_string() || time->is_null()) return std::nullopt;
  if (!time->is_number() || time->get<double>() <= 0) {
    throw FileError(
        fmt::format("the time of the entry \"{}\" must be a positive number, or text for a failure", key));
  }
  if (time->get<double>() >= failure_time) return std::nullopt;
  return time->get<double>() * microseconds_per_millisecond;
}

RecordedSpace read_space(const Json& document) {
  const Json& entries = member(document, "cache", Json::value_t::object);
  RecordedSpace space{.kernel = optional_text(document, "kernel_name"),
                      .device = optional_text(document, "device_name"),
                      .dimensions = read_dimensions(document)};
  for (const auto& [key, entry] : entries.items()) {
    Point point = read_point(key, entry, space.dimensions);
    space.times_us[std::move(point)] = read_time_us(key, entry);
  }
  if (std::ranges::none_of(space.times_us, [](const auto& each) { return each.second.has_value(); }))
    throw FileError("it has no configuration with a time");
  return space;
}

}  // namespace

RecordedSpace RecordedSpace::load(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  try {
    if (is_gzip(bytes)) bytes = gunzip(bytes);
    return read_space(parse_open_ended(std::move(bytes)));
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace warptune

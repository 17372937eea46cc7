#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <warptune/error.hpp>
#include <warptune/table.hpp>

#include "store/json_limits.hpp"
#include "store/table_format.hpp"

namespace warptune {
namespace {

constexpr double largest_number = 1e100;
/// Ordered objects are searched one field after another.
constexpr std::size_t most_fields = 1024;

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
  const double number = field(object, name, &Json::is_number, "a number");
  if (number < 0 || number > largest_number)
    throw FileError(fmt::format("\"{}\" cannot be {}", name, number));
  return number;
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
      resources.*member = static_cast<int>(std::min<double>(read_number(candidate, name), INT32_MAX));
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

/// What an entry and a probe have in common.
void read_findings(const Json& object, Outcome& outcome) {
  for (const auto& [name, value] : read_config(object, "key")) {
    // As in a call's key, a whole number is the same however it is spelled.
    const bool is_whole =
        value.is_real() && value == std::trunc(value.as<double>()) && std::fabs(value.as<double>()) < 0x1p63;
    outcome.key.set(name, is_whole ? Value(value.as<std::int64_t>()) : value);
  }
  outcome.checked = read_choice(object, "checked", Check::reference);
  outcome.contended = read_flag(object, "contended");
  outcome.inconclusive = read_flag(object, "inconclusive");
  if (object.contains("flops")) outcome.flops = read_number(object, "flops");
  if (object.contains("bytes")) outcome.bytes = read_number(object, "bytes");
  for (const Json& each : read_list(object, "candidates")) {
    outcome.candidates.push_back(
        {.config = read_config(each, "config"),
         .time_us = read_number(each, "time_us"),
         .spread_us = read_number(each, "spread_us"),
         .resources = read_resources(each),
         .unchecked = read_flag(each, "unchecked"),
         .rounds = each.contains("rounds") ? read_number(each, "rounds") : 0,
         .code = each.contains("code") ? read_text(each, "code") : "",
         .energy_uj = each.contains("energy_uj") ? read_number(each, "energy_uj") : 0});
  }
  for (const Json& each : read_list(object, "rejected")) {
    outcome.rejected.push_back({.config = read_config(each, "config"),
                                .reason = read_choice(each, "reason", Reason::timeout),
                                .detail = read_text(each, "detail"),
                                .resources = read_resources(each),
                                .code = each.contains("code") ? read_text(each, "code") : "",
                                .transient = read_flag(each, "transient")});
  }
}

Probe read_probe(const Json& object) {
  Probe probe;
  read_findings(object, probe);
  if (probe.candidates.empty()) throw FileError("a probe must have a candidate");
  probe.config = probe.candidates.front().config;
  probe.time_us = probe.candidates.front().time_us;
  probe.spread_us = probe.candidates.front().spread_us;
  probe.searched = read_flag(object, "searched");
  return probe;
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
  read_findings(object, entry);
  entry.config = read_config(object, "config");
  entry.time_us = read_number(object, "time_us");
  entry.spread_us = read_number(object, "spread_us");
  if (object.contains("energy_uj")) entry.energy_uj = read_number(object, "energy_uj");
  entry.made_up_indices = read_flag(object, "made_up_indices");
  if (object.contains("sm_count"))
    entry.sm_count = static_cast<int>(std::min(read_number(object, "sm_count"), 1e9));
  entry.estimated = read_flag(object, "estimated");
  if (object.contains("method")) entry.method = read_config(object, "method");
  if (object.contains("shape")) entry.shape = read_config(object, "shape");
  if (object.contains("default_config")) entry.default_config = read_config(object, "default_config");
  if (object.contains("probes")) {
    for (const Json& each : read_list(object, "probes")) entry.probes.push_back(read_probe(each));
  }
  if (object.contains("checksum") && read_text(object, "checksum") != checksum_of(object))
    throw FileError("it was altered after it was written; if that was meant, remove its \"checksum\"");
  return entry;
}

/// Converts each entry as soon as it is parsed, so that the document is never whole in memory.
class Reader {
 public:
  explicit Reader(std::string_view text) {
    check_json_limits(text, JsonFormat::text);
    try {
      rest = Json::parse(text, [this](int depth, Json::parse_event_t event, Json& value) {
        return keeps(depth, event, value);
      });
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      throw FileError(std::string(message.substr(message.find("] ") + 2, 300)));
    }
  }

  /// The document without its entries.
  Json rest;
  std::vector<TableEntry> entries;
  /// It waits until the version is known, since a newer table's entries may differ.
  std::string first_problem;

 private:
  bool keeps(int depth, Json::parse_event_t event, const Json& value) {
    using Event = Json::parse_event_t;
    if (event == Event::object_start) fields_[depth + 1] = 0;
    if (event == Event::key && ++fields_[depth] > most_fields)
      throw FileError("an object has too many fields for a tuning table");
    if (event == Event::key && depth == 1) is_in_entries_ = value == "entries";
    if (!is_in_entries_ || depth != 2 || event != Event::object_end) return true;
    try {
      if (first_problem.empty()) entries.push_back(read_entry(value));
    } catch (const FileError& error) {
      first_problem = fmt::format("entry {}: {}", entries.size() + 1, error.what());
    }
    return false;
  }

  std::array<std::size_t, deepest_json + 2> fields_{};
  bool is_in_entries_ = false;
};

}  // namespace

Table Table::from_json(std::string_view text, const std::string& origin) {
  try {
    Reader reader(text);
    const Json& document = reader.rest;
    if (!document.contains("format") || document["format"] != table_format_name)
      throw FileError("it is not a tuning table");
    if (const double version = read_number(document, "version"); version != table_format_version) {
      throw FileError(fmt::format("it has table format version {}, but this release reads version {}",
                                  version, table_format_version));
    }
    if (!reader.first_problem.empty()) throw FileError(reader.first_problem);
    if (!read_list(document, "entries").empty()) throw FileError("each of \"entries\" must be an object");
    return Table(std::move(reader.entries));
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}: {}", origin, error.what()));
  }
}

}  // namespace warptune

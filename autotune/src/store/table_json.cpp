#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>
#include <warptune/table.hpp>

#include "system/digest.hpp"

namespace warptune {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "warptune-table";
constexpr int format_version = 1;
/// Deeper than any table. The JSON library recurses, so it must not be given more.
constexpr int deepest_table = 16;
constexpr double largest_number = 1e100;
/// Ordered objects are searched one field after another.
constexpr std::size_t most_fields = 1024;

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

/// To the nanosecond or the nanojoule, which is finer than either is measured.
double rounded(double millionths) { return std::round(millionths * 1000) / 1000; }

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

/// The same for all that editors and JSON tools may change: spacing, order of fields, and spelling of
/// numbers.
void canonicalise(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::vector<Json::const_iterator> fields;
    for (auto item = value.begin(); item != value.end(); ++item) fields.push_back(item);
    std::ranges::sort(fields, {}, [](const auto& item) { return std::string_view(item.key()); });
    for (const auto& item : fields) {
      if (item.key() == "checksum") continue;
      canonicalise(item.key(), out);
      canonicalise(item.value(), out);
    }
  } else if (value.is_array()) {
    for (const Json& item : value) canonicalise(item, out);
  } else if (value.is_string()) {
    // Bytes that are not UTF-8 are replaced when the table is written.
    const auto& text = value.get_ref<const std::string&>();
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
    out += is_ascii
               ? text
               : Json::parse(value.dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
  } else {
    out += value.is_number() ? fmt::format("{}", value.get<double>() + 0.0) : value.dump();
  }
  out += '\0';
}

/// One for each entry, so that version control can merge tables.
std::string checksum_of(const Json& entry) {
  std::string text;
  canonicalise(entry, text);
  return digest(text).substr(0, 16);
}

Json write_candidates(const Outcome& outcome) {
  Json candidates = Json::array();
  for (const Measurement& each : outcome.candidates) {
    candidates.push_back({{"config", write_config(each.config)},
                          {"time_us", rounded(each.time_us)},
                          {"spread_us", rounded(each.spread_us)}});
    if (each.energy_uj != 0) candidates.back()["energy_uj"] = rounded(each.energy_uj);
    add_resources(candidates.back(), each.resources);
    if (each.unchecked) candidates.back()["unchecked"] = true;
    if (each.rounds != 0) candidates.back()["rounds"] = each.rounds;
    if (!each.code.empty()) candidates.back()["code"] = each.code;
  }
  return candidates;
}

Json write_rejections(const Outcome& outcome) {
  Json rejected = Json::array();
  for (const Rejection& each : outcome.rejected) {
    rejected.push_back(
        {{"config", write_config(each.config)}, {"reason", to_string(each.reason)}, {"detail", each.detail}});
    add_resources(rejected.back(), each.resources);
    if (!each.code.empty()) rejected.back()["code"] = each.code;
    if (each.transient) rejected.back()["transient"] = true;
  }
  return rejected;
}

/// Its winner is its first candidate.
Json write_probe(const Probe& probe) {
  return {{"key", write_config(probe.key)},
          {"searched", probe.searched},
          {"checked", to_string(probe.checked)},
          {"contended", probe.contended},
          {"inconclusive", probe.inconclusive},
          {"flops", probe.flops},
          {"bytes", probe.bytes},
          {"candidates", write_candidates(probe)},
          {"rejected", write_rejections(probe)}};
}

Json write_entry(const TableEntry& entry) {
  Json written{{"kernel", entry.kernel},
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
               {"default_config", write_config(entry.default_config)},
               {"flops", entry.flops},
               {"bytes", entry.bytes}};
  if (entry.energy_uj != 0) written["energy_uj"] = rounded(entry.energy_uj);
  if (!entry.method.empty()) written["method"] = write_config(entry.method);
  if (!entry.shape.empty()) written["shape"] = write_config(entry.shape);
  if (entry.estimated) written["estimated"] = true;
  if (entry.inconclusive) written["inconclusive"] = true;
  if (entry.made_up_indices) written["made_up_indices"] = true;
  written["candidates"] = write_candidates(entry);
  written["rejected"] = write_rejections(entry);
  for (const Probe& probe : entry.probes) written["probes"].push_back(write_probe(probe));
  written["checksum"] = checksum_of(written);
  return written;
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
    if (depth > deepest_table) throw FileError("it is nested too deeply to be a tuning table");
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

  std::array<std::size_t, deepest_table + 2> fields_{};
  bool is_in_entries_ = false;
};

}  // namespace

std::string Table::to_json() const {
  std::string text = fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"entries\": [",
                                 format_name, format_version);
  for (const TableEntry& entry : entries_) {
    text += &entry == entries_.data() ? "\n    " : ",\n    ";
    print(write_entry(entry), 2, text);
  }
  return text + (entries_.empty() ? "]\n}\n" : "\n  ]\n}\n");
}

Table Table::from_json(std::string_view text, const std::string& origin) {
  try {
    Reader reader(text);
    const Json& document = reader.rest;
    if (!document.contains("format") || document["format"] != format_name)
      throw FileError("it is not a tuning table");
    if (const double version = read_number(document, "version"); version != format_version) {
      throw FileError(fmt::format("it has table format version {}, but this release reads version {}",
                                  version, format_version));
    }
    if (!reader.first_problem.empty()) throw FileError(reader.first_problem);
    if (!read_list(document, "entries").empty()) throw FileError("each of \"entries\" must be an object");
    return Table(std::move(reader.entries));
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}: {}", origin, error.what()));
  }
}

}  // namespace warptune

#include <fmt/format.h>

#include <cmath>
#include <warptune/table.hpp>

#include "store/table_format.hpp"

namespace warptune {
namespace {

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

/// What is zero is left out.
void add_resources(Json& candidate, const Resources& resources) {
  for (const auto& [name, member] : resource_fields) {
    if (resources.*member != 0) candidate[name] = resources.*member;
  }
  if (resources.serialized_wgmma) candidate["serialized_wgmma"] = true;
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
  if (entry.sm_count != 0) written["sm_count"] = entry.sm_count;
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

}  // namespace

std::string Table::to_json() const {
  std::string text = fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"entries\": [",
                                 table_format_name, table_format_version);
  for (const TableEntry& entry : entries_) {
    text += &entry == entries_.data() ? "\n    " : ",\n    ";
    print(write_entry(entry), 2, text);
  }
  return text + (entries_.empty() ? "]\n}\n" : "\n  ]\n}\n");
}

}  // namespace warptune

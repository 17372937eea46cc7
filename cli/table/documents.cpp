#include "table/documents.hpp"

#include "json.hpp"

namespace cli {
namespace {

namespace wt = warptune;

constexpr double microseconds_per_millisecond = 1000;
constexpr double microjoules_per_joule = 1e6;

/// Only ASCII, because JSON lets some control characters through that a terminal obeys.
std::string ascii_dump(const Json& document) {
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

const char* t4_invalidity(wt::Reason reason) {
  switch (reason) {
    case wt::Reason::compile: return "compile";
    case wt::Reason::wrong:
    case wt::Reason::out_of_bounds: return "correctness";
    case wt::Reason::timeout: return "timeout";
    case wt::Reason::resources:
    case wt::Reason::crash: break;
  }
  return "runtime";
}

/// `times` stays empty: a table has neither the single samples nor the times to compile.
Json t4_result(const wt::Config& config, const wt::Objective& objective, std::string_view invalidity,
               Json time) {
  Json measurement = {{"name", "time"}, {"value", std::move(time)}, {"unit", "ms"}};
  return {{"configuration", to_json(config)},
          {"times", Json::object()},
          {"invalidity", invalidity},
          {"correctness", invalidity == "correct" ? 1 : 0},
          {"measurements", Json::array({std::move(measurement)})},
          {"objectives", Json::array({objective.text()})}};
}

Json t4_result(const wt::Measurement& candidate, const wt::Objective& objective) {
  Json result =
      t4_result(candidate.config, objective, "correct", candidate.time_us / microseconds_per_millisecond);
  Json& measurements = result["measurements"];
  const auto add = [&](const std::string& name, double value, const char* unit) {
    measurements.push_back({{"name", name}, {"value", value}, {"unit", unit}});
  };
  if (const std::optional<double> power = ratio_of(candidate.energy_uj, candidate.time_us)) {
    add("energy", candidate.energy_uj / microjoules_per_joule, "J");
    add("power", *power, "W");
  }
  const std::string name = objective.text();
  if (name != "time" && name != "energy" && name != "power") add(name, objective.cost(candidate), "");
  return result;
}

Json subject_json(const wt::TableEntry& entry) {
  return {{"kernel", entry.kernel},
          {"implementation", entry.implementation},
          {"defines", to_json(entry.defines)},
          {"device", entry.device},
          {"arch", entry.arch},
          {"key", to_json(entry.key)}};
}

Json winner_json(const wt::TableEntry& entry) {
  Json object = subject_json(entry);
  object["config"] = to_json(entry.config);
  object["time_us"] = entry.time_us;
  object["spread_us"] = entry.spread_us;
  object["checked"] = to_string(entry.checked);
  object["contended"] = entry.contended;
  object["inconclusive"] = entry.inconclusive;
  object["made_up_indices"] = entry.made_up_indices;
  if (const wt::Objective objective = wt::Objective::of(entry); !objective.is_time())
    object["objective"] = objective.text();
  if (entry.energy_uj > 0) object["energy_uj"] = entry.energy_uj;
  return object;
}

Json trial_json(const wt::Config& config, const Json& outcome, const wt::Resources& resources) {
  Json object = {{"config", to_json(config)}};
  object.update(outcome);
  return with(std::move(object), resources);
}

Json entry_json(const wt::TableEntry& entry, bool with_candidates) {
  const DefaultOutcome outcome = default_outcome(entry);
  Json object = winner_json(entry);
  object["tflops"] = or_null(tflops(entry.flops, entry.time_us));
  object["gb_per_s"] = or_null(gigabytes_per_second(entry.bytes, entry.time_us));
  object["default_time_us"] = or_null(outcome.time_us);
  object["gain"] = or_null(outcome.gain);
  if (!wt::ranges_of(entry.key).empty()) object["probes"] = entry.probes.size();
  if (!with_candidates) return object;
  Json candidates = Json::array();
  for (const wt::Measurement& each : measurements_of(entry)) {
    candidates.push_back(
        trial_json(each.config, {{"time_us", each.time_us}, {"spread_us", each.spread_us}}, each.resources));
    if (each.energy_uj > 0) candidates.back()["energy_uj"] = each.energy_uj;
  }
  Json rejected = Json::array();
  for (const wt::Rejection& each : entry.rejected) {
    rejected.push_back(trial_json(each.config, {{"reason", to_string(each.reason)}, {"detail", each.detail}},
                                  each.resources));
  }
  object["candidates"] = std::move(candidates);
  object["rejected"] = std::move(rejected);
  return object;
}

Json winners_json(const std::vector<const wt::TableEntry*>& entries) {
  Json list = Json::array();
  for (const wt::TableEntry* entry : entries) list.push_back(winner_json(*entry));
  return list;
}

}  // namespace

std::string t4_document(const wt::TableEntry& entry) {
  const wt::Objective objective = wt::Objective::of(entry);
  Json results = Json::array();
  for (const wt::Measurement& each : measurements_of(entry)) results.push_back(t4_result(each, objective));
  // Other tuners also put text in place of the time of a failure.
  for (const wt::Rejection& each : entry.rejected)
    results.push_back(t4_result(each.config, objective, t4_invalidity(each.reason), to_string(each.reason)));
  Json metadata = {{"timeunit", "milliseconds"}};
  metadata.update(subject_json(entry));
  metadata["checked"] = to_string(entry.checked);
  metadata["contended"] = entry.contended;
  return ascii_dump(
      {{"schema_version", "1.0.0"}, {"metadata", std::move(metadata)}, {"results", std::move(results)}});
}

std::string show_document(const ShowCommand& command, const std::string& format, Entries entries,
                          const std::string& content, const std::vector<std::string>& warnings) {
  Json document = {{"format", format}, {"warnings", warnings}};
  if (!command.output.empty()) {
    document["output"] = command.output;
  } else if (!content.empty()) {
    document["text"] = content;
  }
  Json& list = document["entries"] = Json::array();
  for (const wt::TableEntry& entry : entries) list.push_back(entry_json(entry, command.candidates));
  return ascii_dump(document);
}

std::string merged_document(const std::string& output, const Merged& merged) {
  return ascii_dump({{"output", output},
                     {"entries", merged.table.entries().size()},
                     {"dropped", merged.dropped},
                     {"warnings", merged.warnings}});
}

std::string diff_document(const Comparison& comparison, double threshold, bool passed) {
  Json changed = Json::array();
  for (const Change& change : comparison.changes) {
    changed.push_back({{"before", winner_json(*change.before)},
                       {"after", winner_json(*change.after)},
                       {"ratio", or_null(change.ratio)},
                       {"slower", change.slower},
                       {"faster", change.faster},
                       {"winner_changed", change.winner_changed},
                       {"source_changed", change.source_changed},
                       {"options_changed", change.options_changed}});
  }
  return ascii_dump({{"passed", passed},
                     {"threshold", threshold},
                     {"slower", comparison.count(&Change::slower)},
                     {"faster", comparison.count(&Change::faster)},
                     {"unchanged", comparison.unchanged},
                     {"mean_ratio", or_null(comparison.mean_ratio)},
                     {"warnings", comparison.warnings},
                     {"changed", std::move(changed)},
                     {"added", winners_json(comparison.added)},
                     {"removed", winners_json(comparison.removed)}});
}

}  // namespace cli

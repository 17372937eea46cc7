#include "table/entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace cli {

namespace wt = warptune;

std::string fingerprint(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text.append(std::to_string(part.size())).append(":").append(part);
  return text;
}

std::string fingerprint(const wt::Config& config) {
  std::vector<std::string> items;
  for (const auto& [name, value] : config) items.push_back(fingerprint({name, value.to_string()}));
  std::ranges::sort(items);
  std::string text;
  for (const std::string& item : items) text += item;
  return text;
}

std::string range_fingerprint(const wt::TableEntry& entry) {
  const std::vector<wt::Range> ranges = wt::ranges_of(entry.key);
  if (ranges.empty()) return {};
  wt::Config key = entry.key;
  for (const wt::Range& range : ranges) key.set(range.name, "..");
  return fingerprint(
      {entry.kernel, entry.implementation, fingerprint(entry.defines), fingerprint(key), entry.arch});
}

std::vector<Entries> split_by_subject(Entries entries) {
  const auto subject = [](const wt::TableEntry& entry) {
    return std::tie(entry.kernel, entry.implementation, entry.identity, entry.device, entry.arch,
                    entry.defines);
  };
  std::vector<Entries> runs;
  while (!entries.empty()) {
    std::size_t length = 1;
    while (length < entries.size() && subject(entries[length]) == subject(entries[0])) ++length;
    runs.push_back(entries.first(length));
    entries = entries.subspan(length);
  }
  return runs;
}

std::string kernel_text(const wt::TableEntry& entry) {
  std::string text = entry.kernel;
  if (!entry.implementation.empty()) text += "/" + entry.implementation;
  return entry.defines.empty() ? text : text + " (" + entry.defines.to_string() + ")";
}

std::string subject_text(const wt::TableEntry& entry) { return kernel_text(entry) + " on " + entry.device; }

std::string key_text(const wt::Config& key) { return key.empty() ? "(no key)" : key.to_string(); }

std::string config_text(const wt::Config& config) {
  return config.empty() ? "(nothing tuned)" : config.to_string();
}

bool is_estimated(const wt::TableEntry& entry) {
  return entry.estimated ||
         (entry.probes.empty() && entry.spread_us == 0 && !wt::ranges_of(entry.key).empty());
}

std::vector<wt::Measurement> measurements_of(const wt::TableEntry& entry) {
  if (!entry.candidates.empty()) return entry.candidates;
  return {{.config = entry.config,
           .time_us = entry.time_us,
           .spread_us = entry.spread_us,
           .energy_uj = entry.energy_uj}};
}

std::optional<double> ratio_of(double time_us, double base_us) {
  if (time_us <= 0 || base_us <= 0 || !std::isnormal(time_us / base_us)) return std::nullopt;
  return time_us / base_us;
}

std::optional<double> relative_cost(const wt::TableEntry& entry, const wt::Measurement& candidate) {
  const wt::Objective objective = wt::Objective::of(entry);
  return ratio_of(objective.cost(candidate), objective.cost(entry));
}

std::string cost_text(const wt::TableEntry& entry, const wt::Objective& objective) {
  if (objective.is_time()) return time_text(entry.time_us);
  if (objective.text() == "energy") return energy_text(entry.energy_uj);
  return fmt::format("{:.4g}", objective.cost(entry));
}

std::string objective_text(Entries entries) {
  std::unordered_set<std::string> texts;
  for (const wt::TableEntry& entry : entries) texts.insert(wt::Objective::of(entry).text());
  return texts.size() == 1 ? *texts.begin() : "cost";
}

std::string DefaultOutcome::text() const {
  return gain ? fmt::format("{:.2f}x", *gain) : std::string(absence);
}

DefaultOutcome default_outcome(const wt::TableEntry& entry) {
  const auto measured = [&](const wt::Measurement& own) {
    const std::optional<double> gain = relative_cost(entry, own);
    return DefaultOutcome{own.time_us, gain, gain ? "" : "default not timed"};
  };
  if (entry.default_config == entry.config)
    return measured({.time_us = entry.time_us, .energy_uj = entry.energy_uj});
  if (entry.default_config.empty()) return {{}, {}, "default not recorded"};
  for (const wt::Measurement& each : entry.candidates) {
    if (each.config == entry.default_config) return measured(each);
  }
  for (const wt::Rejection& each : entry.rejected) {
    if (each.config == entry.default_config) return {{}, {}, "default rejected"};
  }
  return {{}, {}, "default not measured"};
}

std::optional<double> tflops(double work, double time_us) { return ratio_of(work / 1e6, time_us); }

std::optional<double> gigabytes_per_second(double work, double time_us) {
  return ratio_of(work / 1e3, time_us);
}

std::string rate_text(double rate) {
  return rate >= 100 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g}", rate);
}

std::vector<std::string> find_mixed_sources(Entries entries) {
  std::unordered_map<std::string, const wt::TableEntry*> firsts;
  std::unordered_set<std::string> reported;
  std::vector<std::string> warnings;
  for (const wt::TableEntry& entry : entries) {
    if (entry.code.empty()) continue;
    const std::string subject = fingerprint({entry.kernel, entry.implementation, entry.identity, entry.arch});
    const wt::TableEntry& first =
        *firsts.try_emplace(fingerprint({subject, fingerprint(entry.config)}), &entry).first->second;
    if (first.code == entry.code || !reported.insert(subject).second) continue;
    warnings.push_back(fmt::format(
        "{}: {} has one code for {} on {} and another for {} on {}; unless the kernel specializes on what "
        "differs, they were timed with different sources or compilers, so tune them again",
        kernel_text(entry), config_text(entry.config), key_text(first.key), first.device, key_text(entry.key),
        entry.device));
  }
  return warnings;
}

}  // namespace cli

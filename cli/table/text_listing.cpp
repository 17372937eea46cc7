#include <fmt/format.h>

#include "printing.hpp"
#include "table/listing.hpp"
#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

std::string check_text(const wt::TableEntry& entry) {
  return std::string(to_string(entry.checked)) + (entry.contended ? ", contended" : "") +
         (entry.made_up_indices ? ", made-up indices" : "") + (is_estimated(entry) ? ", time estimated" : "");
}

std::string speed_text(const wt::TableEntry& entry) {
  if (const auto rate = tflops(entry.flops, entry.time_us)) return rate_text(*rate) + " TFLOP/s";
  if (const auto rate = gigabytes_per_second(entry.bytes, entry.time_us)) return rate_text(*rate) + " GB/s";
  return "";
}

/// Empty for time.
std::string unusual_objective(const wt::TableEntry& entry) {
  const wt::Objective objective = wt::Objective::of(entry);
  return objective.is_time() ? "" : objective.text();
}

std::string winners_text(Entries entries) {
  std::vector<Row> rows{{"key", "time", "spread", "speed", "energy", "power", "objective", "gain", "tried",
                         "rejected", "checked", "winner"}};
  for (const wt::TableEntry& entry : entries) {
    const DefaultOutcome outcome = default_outcome(entry);
    rows.push_back(
        {key_text(entry.key), time_text(entry.time_us), time_text(entry.spread_us), speed_text(entry),
         energy_text(entry.energy_uj), power_text(entry.energy_uj, entry.time_us), unusual_objective(entry),
         outcome.gain ? outcome.text() : "", std::to_string(entry.candidates.size() + entry.rejected.size()),
         std::to_string(entry.rejected.size()), check_text(entry), config_text(entry.config)});
  }
  return aligned(std::move(rows), "lrrrrrlrrrll");
}

std::string candidates_text(const wt::TableEntry& entry) {
  const auto label = [&](const wt::Config& config) {
    return config_text(config) + (!config.empty() && config == entry.default_config ? " (default)" : "");
  };
  std::vector<Row> rows{{"time", "spread", "energy", "power", "relative", "configuration", "notes"}};
  for (const wt::Measurement& each : measurements_of(entry)) {
    const std::optional<double> ratio = relative_cost(entry, each);
    rows.push_back({time_text(each.time_us), time_text(each.spread_us), energy_text(each.energy_uj),
                    power_text(each.energy_uj, each.time_us), ratio ? fmt::format("{:.2f}x", *ratio) : "",
                    label(each.config), each.resources == wt::Resources{} ? "" : each.resources.to_string()});
  }
  for (const wt::Rejection& each : entry.rejected) {
    rows.push_back({"rejected", "", "", "", "", label(each.config),
                    fmt::format("{}: {}", to_string(each.reason), gist_of(each.detail))});
  }
  const std::string objective = unusual_objective(entry);
  return fmt::format("\n {} (checked: {}{}{})\n{}", printable(key_text(entry.key)), check_text(entry),
                     objective.empty() ? "" : "; objective: ", printable(objective),
                     aligned(std::move(rows), "rrrrrll"));
}

}  // namespace

std::string text_listing(Entries entries, bool candidates) {
  if (entries.empty()) return "The table has no entries.\n";
  std::string text;
  for (const Entries run : split_by_subject(entries)) {
    if (!text.empty()) text += '\n';
    text +=
        printable(fmt::format("{} ({}): {}", subject_text(run[0]), run[0].arch, counted(run.size(), "key"))) +
        "\n";
    if (candidates) {
      for (const wt::TableEntry& entry : run) text += candidates_text(entry);
    } else {
      text += winners_text(run);
    }
  }
  return text;
}

}  // namespace cli

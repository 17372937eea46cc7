#include <fmt/format.h>

#include <algorithm>

#include "printing.hpp"
#include "report/charts.hpp"
#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/terminal.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

constexpr double longest_axis = 32;
constexpr std::size_t most_candidates = 32;

/// Each candidate's cost over the winner's, in order.
std::vector<double> ratios_of(const wt::TableEntry& entry) {
  std::vector<double> ratios;
  for (const wt::Measurement& each : entry.candidates) {
    if (const std::optional<double> ratio = relative_cost(entry, each)) ratios.push_back(*ratio);
  }
  std::ranges::sort(ratios);
  return ratios;
}

std::string strips(const Sample& sample, const std::string& figure) {
  double most = 2;
  for (const wt::TableEntry* entry : sample) {
    const std::vector<double> ratios = ratios_of(*entry);
    while (!ratios.empty() && most < std::min(ratios.back(), longest_axis)) most *= 2;
  }
  std::string rows =
      header_row({{"key", "code"}, {ratio_axis(most), "plot"}, {"median", "number"}, {"slowest", "number"}});
  for (const wt::TableEntry* entry : sample) {
    const std::vector<double> ratios = ratios_of(*entry);
    if (ratios.empty()) continue;
    rows += row({{escape(key_text(entry->key)), "code"},
                 {strip(ratios, default_outcome(*entry).gain, most), "plot"},
                 {ratio_text((ratios[(ratios.size() - 1) / 2] + ratios[ratios.size() / 2]) / 2), "number"},
                 {ratio_text(ratios.back()), "number"}});
  }
  return note("A dot is a candidate's " + figure +
              " over the winner's, and the <span class=\"orange\">mark</span> is "
              "the default's.") +
         table(rows, "strips stacked");
}

std::string candidate_list(const wt::TableEntry& entry) {
  std::vector<wt::Measurement> candidates = measurements_of(entry);
  const wt::Objective objective = wt::Objective::of(entry);
  std::ranges::stable_sort(candidates, {}, [&](const wt::Measurement& each) {
    return std::pair(each.config != entry.config, objective.cost(each));
  });
  std::string rows = header_row({{"configuration", "code"},
                                 {"time", "number"},
                                 {"spread", "number"},
                                 {objective.needs_energy() ? "energy" : "", "number"},
                                 {"relative", "number"},
                                 {"", "wide"}});
  for (std::size_t index = 0; index < std::min(candidates.size(), most_candidates); ++index) {
    const wt::Measurement& each = candidates[index];
    const bool is_default = !each.config.empty() && each.config == entry.default_config;
    rows +=
        row({{escape(config_text(each.config)) + (is_default ? " <span class=\"orange\">default</span>" : ""),
              "code"},
             {time_text(each.time_us), "number"},
             {time_text(each.spread_us), "number"},
             {energy_cell(each.energy_uj, each.time_us), "number"},
             {ratio_text(relative_cost(entry, each)), "number"},
             {each.resources == wt::Resources{} ? "" : each.resources.to_string(), "wide faint"}});
  }
  return fmt::format(
      "<details><summary><code>{}</code> <span class=\"faint\">{} measured, {} rejected, checked: {}</span>"
      "</summary>\n{}{}</details>\n",
      escape(key_text(entry.key)), candidates.size(), entry.rejected.size(), to_string(entry.checked),
      candidates.size() > most_candidates
          ? note(fmt::format("Only the {} {}.", objective.is_time() ? "fastest" : "best", most_candidates))
          : "",
      table(rows, "stacked"));
}

}  // namespace

std::string spread_part(Entries entries, const Sample& sample) {
  const std::string title = "<h3>Spread of the candidates</h3>\n";
  std::vector<double> all;
  bool has_rivals = false;
  for (const wt::TableEntry& entry : entries) {
    const std::vector<double> ratios = ratios_of(entry);
    has_rivals |= ratios.size() > 1;
    all.insert(all.end(), ratios.begin(), ratios.end());
  }
  if (!has_rivals) return title + note("No key has two timed candidates.");
  const std::string figure = escape(objective_text(entries));
  if (sample.size() == entries.size()) return title + strips(sample, figure);
  return title + note("Over all keys:") + ratio_histogram(all, figure + " over the winner's", "candidates") +
         strips(sample, figure);
}

std::string candidates_part(const Sample& sample) {
  std::string html = "<h3>Candidates by key</h3>\n";
  for (const wt::TableEntry* entry : sample) html += candidate_list(*entry);
  return html;
}

}  // namespace cli::report

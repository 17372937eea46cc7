#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "printing.hpp"
#include "report/charts.hpp"
#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/terminal.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

std::string overall_chart(Entries entries, const Metric& metric) {
  std::vector<double> values;
  for (const wt::TableEntry& entry : entries) values.push_back(metric.of(entry, entry.time_us));
  return note("All keys, in order. A column shows the range of some neighbouring keys, and their median.") +
         range_chart(values, metric.unit()) +
         fmt::format("<div class=\"ends gutter code\"><span>{}</span><span>{}</span></div>\n",
                     escape(key_text(entries.front().key)), escape(key_text(entries.back().key)));
}

std::string speed_row(const wt::TableEntry& entry, const Metric& metric, double most) {
  const DefaultOutcome outcome = default_outcome(entry);
  const double value = metric.of(entry, entry.time_us);
  std::optional<double> mark;
  if (outcome.gain && outcome.time_us) mark = metric.of(entry, *outcome.time_us) / most;
  return row({{escape(key_text(entry.key)), "code"},
              {bar(value / most, mark), "plot"},
              {metric.is_time() ? ""
               : value > 0      ? rate_text(value)
                                : "–",
               "number"},
              {time_text(entry.time_us) + (entry.contended ? " <span class=\"orange\">contended</span>" : ""),
               "number"},
              {energy_cell(entry.energy_uj, entry.time_us), "number"},
              {outcome.gain ? ratio_text(outcome.gain)
                            : fmt::format(R"(<span class="faint">{}</span>)", outcome.absence),
               "number"},
              {escape(config_text(entry.config)), "code"}});
}

}  // namespace

Metric::Metric(Entries entries) {
  for (const auto work : {&wt::Outcome::bytes, &wt::Outcome::flops}) {
    if (std::ranges::all_of(entries, [&](const wt::TableEntry& entry) { return entry.*work > 0; }))
      work_ = work;
  }
}

std::string_view Metric::unit() const {
  if (is_time()) return "us";
  return work_ == &wt::Outcome::flops ? "TFLOP/s" : "GB/s";
}

double Metric::of(const wt::Outcome& entry, double time_us) const {
  if (is_time()) return std::max(time_us, 0.0);
  return (work_ == &wt::Outcome::flops ? tflops : gigabytes_per_second)(entry.*work_, time_us).value_or(0);
}

std::string Metric::best_text(Entries entries) const {
  double best = 0;
  for (const wt::TableEntry& entry : entries) {
    const double value = of(entry, entry.time_us);
    if (value > 0 && (best == 0 || (is_time() ? value < best : value > best))) best = value;
  }
  if (best == 0) return "–";
  return is_time() ? time_text(best) : fmt::format("{} {}", rate_text(best), unit());
}

std::optional<double> geometric_mean(const std::vector<double>& ratios) {
  if (ratios.empty()) return std::nullopt;
  double sum = 0;
  for (const double ratio : ratios) sum += std::log(ratio);
  return std::exp(sum / static_cast<double>(ratios.size()));
}

std::string ratio_text(std::optional<double> ratio) { return ratio ? fmt::format("{:.2f}×", *ratio) : "–"; }

std::string energy_cell(double energy_uj, double time_us) {
  const std::string power = power_text(energy_uj, time_us);
  return power.empty() ? "" : energy_text(energy_uj) + " <span class=\"faint\">at " + power + "</span>";
}

std::vector<double> gains_of(Entries entries) {
  std::vector<double> gains;
  for (const wt::TableEntry& entry : entries) {
    if (const std::optional<double> gain = default_outcome(entry).gain) gains.push_back(*gain);
  }
  return gains;
}

std::string speed_part(Entries entries, const Sample& sample) {
  const Metric metric(entries);
  double most = 0;
  for (const wt::TableEntry* entry : sample) {
    most = std::max({most, metric.of(*entry, entry->time_us),
                     metric.of(*entry, default_outcome(*entry).time_us.value_or(0))});
  }
  const bool has_energy =
      std::ranges::any_of(sample, [](const wt::TableEntry* entry) { return entry->energy_uj > 0; });
  std::string rows = header_row({{"key", "code"},
                                 {"", "plot"},
                                 {metric.is_time() ? "" : std::string(metric.unit()), "number"},
                                 {"time", "number"},
                                 {has_energy ? "energy" : "", "number"},
                                 {"gain", "number"},
                                 {"winner", "code"}});
  for (const wt::TableEntry* entry : sample) rows += speed_row(*entry, metric, most);
  return "<h3>Speed by shape</h3>\n" +
         (sample.size() < entries.size() ? overall_chart(entries, metric) : "") +
         note(fmt::format("A bar is the winner's {}. The <span class=\"orange\">mark</span> is the default "
                          "configuration's.",
                          metric.is_time() ? "time, so shorter is better" : "speed")) +
         table(rows, "stacked");
}

std::string gain_part(Entries entries) {
  const std::vector<double> gains = gains_of(entries);
  std::string text;
  if (!gains.empty()) {
    text = fmt::format("The default's {} over the winner's, for {}: {} as a geometric mean, from {} to {}. ",
                       escape(objective_text(entries)), counted(gains.size(), "key"),
                       ratio_text(geometric_mean(gains)), ratio_text(std::ranges::min(gains)),
                       ratio_text(std::ranges::max(gains)));
  }
  std::map<std::string_view, std::size_t> absences;
  for (const wt::TableEntry& entry : entries) {
    if (const DefaultOutcome outcome = default_outcome(entry); !outcome.gain) ++absences[outcome.absence];
  }
  for (const auto& [absence, count] : absences)
    text += fmt::format("Unknown for {}: {}. ", counted(count, "key"), absence);
  // A few gains are easier to read from the table of speeds.
  constexpr std::size_t fewest_for_a_histogram = 16;
  return "<h3>Gain over the default</h3>\n" + note(text) +
         (gains.size() >= fewest_for_a_histogram ? ratio_histogram(gains, "gain", "keys") : "");
}

}  // namespace cli::report

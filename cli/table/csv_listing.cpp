#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "table/listing.hpp"
#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

std::string text_cell(std::string_view raw) {
  std::string text = printable(raw, "\n\t");
  // A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
  const std::size_t first = text.find_first_not_of(" \n");
  const bool is_formula =
      first != std::string::npos && std::string_view("=+-@\t").find(text[first]) != std::string_view::npos;
  if (is_formula && wt::Value::parse(text).is_text()) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\t") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string number_cell(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{:.10g}", *number) : "";
}

std::string line_of(const Row& cells) {
  std::string line;
  for (const std::string& cell : cells) line.append(&cell == cells.data() ? "" : ",").append(cell);
  return line + "\r\n";
}

/// A column for each name that some configurations use, in the order of first use.
class NamedColumns {
 public:
  void include(const wt::Config& config) {
    for (const wt::Config::Item& item : config) {
      if (known_.insert(item.first).second) names_.push_back(item.first);
    }
  }

  /// A name that another column has is told apart by `prefix`.
  void add_headers(Row& row, std::unordered_set<std::string>& taken, const std::string& prefix) const {
    for (std::string name : names_) {
      while (!taken.insert(name).second) name.insert(0, prefix);
      row.push_back(text_cell(name));
    }
  }

  void add_cells(Row& row, const wt::Config& config) const {
    for (const std::string& name : names_) {
      const wt::Value* value = config.find(name);
      row.push_back(value != nullptr ? text_cell(value->to_string()) : "");
    }
  }

 private:
  std::vector<std::string> names_;
  std::unordered_set<std::string> known_;
};

void append(Row& row, const Row& more) { row.insert(row.end(), more.begin(), more.end()); }

Row timing_cells(const wt::TableEntry& entry, double time_us, double spread_us) {
  return {number_cell(time_us), number_cell(spread_us), number_cell(tflops(entry.flops, time_us)),
          number_cell(gigabytes_per_second(entry.bytes, time_us))};
}

Row resource_cells(const wt::Resources& resources) {
  if (resources == wt::Resources{}) return Row(4);
  return {std::to_string(resources.registers), std::to_string(resources.shared_bytes),
          std::to_string(resources.stack_bytes), std::to_string(resources.spill_bytes)};
}

/// The columns that only some tables need.
struct Extras {
  bool made_up = false;
  bool objective = false;
};

Row result_headers(bool candidates, Extras extras) {
  Row row{"time_us", "spread_us", "tflops", "gb_per_s"};
  append(row, candidates ? Row{"status", "registers", "shared_bytes", "stack_bytes", "spill_bytes", "detail"}
                         : Row{"default_time_us", "gain", "candidates", "rejected"});
  append(row, {"checked", "contended"});
  if (extras.made_up) row.emplace_back("made_up_indices");
  if (extras.objective) append(row, {"objective", "energy_uj", "power_w"});
  return row;
}

std::string entry_lines(const wt::TableEntry& entry, const NamedColumns& keys, const NamedColumns& tuned,
                        bool candidates, Extras extras) {
  const std::string objective = text_cell(wt::Objective::of(entry).text());
  Row start{text_cell(entry.kernel), text_cell(entry.implementation), text_cell(entry.defines.to_string()),
            text_cell(entry.device), text_cell(entry.arch)};
  keys.add_cells(start, entry.key);
  const auto line = [&](const wt::Measurement& own, std::initializer_list<Row> parts) {
    Row row = start;
    tuned.add_cells(row, own.config);
    for (const Row& part : parts) append(row, part);
    append(row, {std::string(to_string(entry.checked)), entry.contended ? "true" : "false"});
    if (extras.made_up) row.emplace_back(entry.made_up_indices ? "true" : "false");
    if (extras.objective) {
      append(row, {objective, own.energy_uj > 0 ? number_cell(own.energy_uj) : "",
                   number_cell(ratio_of(own.energy_uj, own.time_us))});
    }
    return line_of(row);
  };
  if (!candidates) {
    const DefaultOutcome outcome = default_outcome(entry);
    return line({.config = entry.config, .time_us = entry.time_us, .energy_uj = entry.energy_uj},
                {timing_cells(entry, entry.time_us, entry.spread_us),
                 Row{number_cell(outcome.time_us), number_cell(outcome.gain),
                     std::to_string(entry.candidates.size()), std::to_string(entry.rejected.size())}});
  }
  std::string text;
  for (const wt::Measurement& each : measurements_of(entry)) {
    text += line(each, {timing_cells(entry, each.time_us, each.spread_us),
                        Row{each.config == entry.config ? "winner" : "candidate"},
                        resource_cells(each.resources), Row(1)});
  }
  for (const wt::Rejection& each : entry.rejected) {
    text += line({.config = each.config}, {Row(4), Row{std::string(to_string(each.reason))},
                                           resource_cells(each.resources), Row{text_cell(each.detail)}});
  }
  return text;
}

}  // namespace

std::string csv_listing(Entries entries, bool candidates) {
  NamedColumns keys;
  NamedColumns tuned;
  for (const wt::TableEntry& entry : entries) {
    keys.include(entry.key);
    tuned.include(entry.config);
    if (!candidates) continue;
    for (const wt::Measurement& each : entry.candidates) tuned.include(each.config);
    for (const wt::Rejection& each : entry.rejected) tuned.include(each.config);
  }
  Row header{"kernel", "implementation", "defines", "device", "arch"};
  const Extras extras{.made_up = std::ranges::any_of(entries, &wt::TableEntry::made_up_indices),
                      .objective = !entries.empty() && objective_text(entries) != "time"};
  const Row results = result_headers(candidates, extras);
  std::unordered_set<std::string> taken(header.begin(), header.end());
  taken.insert(results.begin(), results.end());
  keys.add_headers(header, taken, "key.");
  tuned.add_headers(header, taken, "config.");
  append(header, results);

  std::string text = line_of(header);
  for (const wt::TableEntry& entry : entries) text += entry_lines(entry, keys, tuned, candidates, extras);
  return text;
}

}  // namespace cli

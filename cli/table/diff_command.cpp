#include <fmt/format.h>

#include <cmath>

#include "commands.hpp"
#include "files.hpp"
#include "printing.hpp"
#include "table/alignment.hpp"
#include "table/comparison.hpp"
#include "table/documents.hpp"
#include "table/terminal.hpp"
#include "table_commands.hpp"

namespace cli {
namespace {

namespace wt = warptune;

std::string percent_text(double ratio) { return fmt::format("{:+.1f}%", (ratio - 1) * 100); }

/// Only the values that differ, since a configuration may have a dozen.
std::string winner_change_text(const wt::Config& before, const wt::Config& after) {
  std::string text;
  const auto add = [&](const std::string& name) {
    const wt::Value* old_value = before.find(name);
    const wt::Value* new_value = after.find(name);
    if (old_value != nullptr && new_value != nullptr && *old_value == *new_value) return;
    text += fmt::format("{}{} {} -> {}", text.empty() ? "" : ", ", name,
                        old_value != nullptr ? old_value->to_string() : "(none)",
                        new_value != nullptr ? new_value->to_string() : "(none)");
  };
  for (const wt::Config::Item& item : after) add(item.first);
  for (const wt::Config::Item& item : before) {
    if (!after.contains(item.first)) add(item.first);
  }
  return text;
}

std::string notes_of(const Change& change) {
  std::string text;
  const auto note = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  if (change.winner_changed)
    note("winner: " + winner_change_text(change.before->config, change.after->config));
  if (change.source_changed) note("source changed");
  if (change.options_changed) note("options changed");
  if (change.objective_changed)
    note("objective: " + wt::Objective::of(*change.before).text() + " -> " +
         wt::Objective::of(*change.after).text());
  if (!change.objective.is_time()) note("by " + change.objective.text());
  if (change.before->device != change.after->device) note("was on " + change.before->device);
  if (change.before->contended || change.after->contended) note("contended");
  return text;
}

std::string comparison_text(const Comparison& comparison) {
  const std::string figure = comparison.has_other_objective ? "cost" : "time";
  std::vector<Row> rows{{"", "kernel", "key", "before", "after", figure, "notes"}};
  for (const std::string_view kind : {"slower", "faster", "changed"}) {
    for (const Change& change : comparison.changes) {
      if (kind != (change.slower ? "slower" : change.faster ? "faster" : "changed")) continue;
      rows.push_back({std::string(kind), subject_text(*change.after), key_text(change.after->key),
                      change.ratio ? cost_text(*change.before, change.objective) : "",
                      change.ratio ? cost_text(*change.after, change.objective) : "",
                      change.ratio ? percent_text(*change.ratio) : "", notes_of(change)});
    }
  }
  for (const wt::TableEntry* entry : comparison.added)
    rows.push_back({"added", subject_text(*entry), key_text(entry->key), "", time_text(entry->time_us)});
  for (const wt::TableEntry* entry : comparison.removed)
    rows.push_back({"removed", subject_text(*entry), key_text(entry->key), time_text(entry->time_us)});

  std::string text = rows.size() > 1 ? aligned(std::move(rows), "lllrrrl") + "\n" : "";
  text += fmt::format(
      "{} slower, {} faster, {} with another winner, {} with a changed source, {} added, "
      "{} removed, {} unchanged\n",
      comparison.count(&Change::slower), comparison.count(&Change::faster),
      comparison.count(&Change::winner_changed), comparison.count(&Change::source_changed),
      comparison.added.size(), comparison.removed.size(), comparison.unchanged);
  if (comparison.mean_ratio)
    text += figure + ", as a geometric mean: " + percent_text(*comparison.mean_ratio) + "\n";
  return text;
}

}  // namespace

bool DiffCommand::run() const {
  if (!std::isfinite(threshold) || threshold < 0) {
    throw UsageError(fmt::format(
        "--threshold takes a share of the time, such as 0.02 for 2%, but was given {}", threshold));
  }
  wt::Table old_table = load_table(before);
  wt::Table new_table = load_table(after);
  align_stretches(old_table, new_table);
  const Comparison comparison = compare_entries(old_table.entries(), new_table.entries(), threshold);
  print_warnings(comparison.warnings);
  const bool passed = !fail_on_slowdown || comparison.count(&Change::slower) == 0;
  write_output("", json ? diff_document(comparison, threshold, passed) : comparison_text(comparison));
  return passed;
}

}  // namespace cli

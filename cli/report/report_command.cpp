#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "commands.hpp"
#include "files.hpp"
#include "printing.hpp"
#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/documents.hpp"
#include "table/merge.hpp"
#include "table/terminal.hpp"
#include "table_commands.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

// A browser slows down long before the tables stop growing, so rows are rationed.
constexpr std::size_t most_sections = 100;
constexpr std::size_t most_overview_rows = 1000;
constexpr std::size_t most_keys_in_a_section = 40;
constexpr std::size_t most_keys_in_a_page = 600;
constexpr std::size_t most_warnings = 10;

/// Evenly spaced, with the first and the last.
Sample sample_of(Entries entries, std::size_t most) {
  const std::size_t count = std::min(entries.size(), most);
  Sample sample;
  for (std::size_t index = 0; index < count; ++index)
    sample.push_back(&entries[index * (entries.size() - 1) / std::max<std::size_t>(count - 1, 1)]);
  return sample;
}

template <class Count>
std::size_t total(Entries entries, Count count) {
  std::size_t sum = 0;
  for (const wt::TableEntry& entry : entries) sum += count(entry);
  return sum;
}

std::size_t rejections_in(Entries entries) {
  return total(entries, [](const wt::TableEntry& entry) { return entry.rejected.size(); });
}

std::size_t measurements_in(const wt::TableEntry& entry) {
  std::size_t count = wt::ranges_of(entry.key).empty() ? entry.candidates.size() : 0;
  for (const wt::Probe& probe : entry.probes) count += probe.candidates.size();
  return count;
}

std::string alert(std::string_view html) { return fmt::format("<p class=\"alert\">{}</p>\n", html); }

/// A section's keys may have been tuned at different times, with different tools.
std::string fact(Entries entries, std::string_view name, std::string wt::TableEntry::* field) {
  std::set<std::string_view> values;
  for (const wt::TableEntry& entry : entries) values.insert(entry.*field);
  values.erase("");
  std::string text;
  for (const std::string_view value : values) text.append(text.empty() ? "" : ", ").append(value);
  return text.empty() ? "" : fmt::format(" · {} {}", name, escape(text));
}

std::string tiles(Entries entries) {
  const auto tile = [](const auto& value, std::string_view label) {
    return fmt::format("<div><b>{}</b>{}</div>", value, label);
  };
  const Metric metric(entries);
  return "<div class=\"tiles\">" + tile(entries.size(), entries.size() == 1 ? "key" : "keys") +
         tile(metric.best_text(entries), metric.is_time() ? "shortest time" : "highest speed") +
         tile(ratio_text(geometric_mean(gains_of(entries))), "gain over the default") +
         tile(total(entries, measurements_in), "measured") + tile(rejections_in(entries), "rejected") +
         "</div>\n";
}

std::string cautions(Entries entries) {
  std::string html;
  if (const std::size_t count = std::ranges::count(entries, true, &wt::TableEntry::contended)) {
    html += alert("Something else was using the GPU for " + counted(count, "key") +
                  ", so those times are not final.");
  }
  if (const std::size_t count = std::ranges::count(entries, true, &wt::TableEntry::made_up_indices))
    html += alert("Indices were made up for " + counted(count, "key") +
                  ", so those winners may be slow on real ones.");
  if (const std::size_t count = std::ranges::count(entries, wt::Check::none, &wt::TableEntry::checked))
    html += alert("The winner's results were not checked for " + counted(count, "key") + ".");
  if (const std::string objective = objective_text(entries); objective != "time") {
    html += note(objective == "cost"
                     ? "The keys were tuned by different objectives. Each one's gain is by its own."
                     : "The winners have the least <code>" + escape(objective) +
                           "</code>, and may not be the fastest.");
  }
  return html;
}

std::string section(Entries entries, std::size_t number, std::size_t most_keys) {
  const wt::TableEntry& first = entries[0];
  const Sample sample = sample_of(entries, most_keys);
  std::string html = fmt::format("<section id=\"k{}\">\n<h2>{}</h2>\n", number, escape(kernel_text(first)));
  html += note(escape(first.device) + " · " + escape(first.arch) +
               fact(entries, "driver", &wt::TableEntry::driver) +
               fact(entries, "compiler", &wt::TableEntry::compiler) + " · options " +
               escape(first.identity.substr(0, 8)));
  html += tiles(entries) + cautions(entries);
  if (sample.size() < entries.size()) {
    html +=
        alert(fmt::format("The summaries cover all {} keys, but only {}, evenly spaced, have rows. "
                          "<code>warptune table show --candidates</code> lists everything.",
                          entries.size(), sample.size()));
  }
  return html + ranges_part(entries, std::max<std::size_t>(most_keys / 2, 1)) + speed_part(entries, sample) +
         gain_part(entries) + spread_part(entries, sample) + effects_part(entries) +
         rejections_part(entries) + candidates_part(sample) + "</section>\n";
}

std::string overview(const std::vector<Entries>& subjects) {
  std::string rows = header_row({{"kernel", "wide"},
                                 {"device", "wide"},
                                 {"keys", "number"},
                                 {"best", "number"},
                                 {"gain", "number"},
                                 {"rejected", "number"}});
  for (std::size_t index = 0; index < std::min(subjects.size(), most_overview_rows); ++index) {
    const Entries entries = subjects[index];
    const std::string name = escape(kernel_text(entries[0]));
    rows +=
        row({{index < most_sections ? fmt::format(R"(<a href="#k{}">{}</a>)", index, name) : name, "wide"},
             {escape(entries[0].device), "wide"},
             {std::to_string(entries.size()), "number"},
             {Metric(entries).best_text(entries), "number"},
             {ratio_text(geometric_mean(gains_of(entries))), "number"},
             {std::to_string(rejections_in(entries)), "number"}});
  }
  std::string html = "<section>\n<h2>Overview</h2>\n";
  if (subjects.size() > most_sections) {
    html +=
        alert(fmt::format("Of {} combinations of kernel, defines and device, {} are listed here and the "
                          "first {} have sections.",
                          subjects.size(), std::min(subjects.size(), most_overview_rows), most_sections));
  }
  return html + table(rows, "stacked") + "</section>\n";
}

std::string page(const Merged& merged, const std::vector<std::string>& inputs) {
  std::string names;
  // Without their folders, since a report is made to be passed on.
  for (const std::string& input : inputs)
    names += (names.empty() ? "" : ", ") + std::filesystem::path(input).filename().string();
  std::string html =
      fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tuning report: {0}</title>
<style>{1}</style>
</head>
<body>
<h1>Tuning report</h1>
<p class="note">{2} from {0}</p>
)",
                  escape(names), style_sheet(), counted(merged.table.entries().size(), "entry", "entries"));
  for (std::size_t index = 0; index < std::min(merged.warnings.size(), most_warnings); ++index)
    html += alert(escape(merged.warnings[index], 1000));
  if (merged.warnings.size() > most_warnings)
    html += alert("And " + counted(merged.warnings.size() - most_warnings, "more warning") + ".");

  const std::vector<Entries> subjects = split_by_subject(merged.table.entries());
  if (subjects.empty()) html += "<section>Nothing has been tuned: there are no entries.</section>\n";
  if (subjects.size() > 1) html += overview(subjects);
  const std::size_t sections = std::min(subjects.size(), most_sections);
  for (std::size_t index = 0; index < sections; ++index)
    html += section(subjects[index], index, std::min(most_keys_in_a_section, most_keys_in_a_page / sections));
  return html + "</body>\n</html>\n";
}

}  // namespace
}  // namespace cli::report

void cli::ReportCommand::run() const {
  if (output.empty()) throw UsageError("report needs -o, the HTML file to write");
  for (const std::string& input : inputs) check_distinct(input, output);
  check_writable(output);
  const Merged merged = merge_tables(inputs);
  print_warnings(merged.warnings);
  write_output(output, report::page(merged, inputs));
  print(stdout, json ? merged_document(output, merged)
                     : fmt::format("{}: {}\n", printable(output),
                                   counted(merged.table.entries().size(), "entry", "entries")));
}

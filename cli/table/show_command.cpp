#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "commands.hpp"
#include "files.hpp"
#include "printing.hpp"
#include "table/documents.hpp"
#include "table/listing.hpp"
#include "table/selection.hpp"
#include "table/terminal.hpp"
#include "table_commands.hpp"

namespace cli {
namespace {

std::string choose_format(const std::string& format, std::string output) {
  if (format == "text" || format == "csv" || format == "t4") return format;
  if (!format.empty())
    throw UsageError("--format takes text, csv or t4, but was given '" + printable(format) + "'");
  std::ranges::transform(output, output.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (output.ends_with(".csv")) return "csv";
  return output.ends_with(".json") ? "t4" : "text";
}

const warptune::TableEntry& only_search(Entries entries) {
  if (entries.empty()) throw std::runtime_error("a T4 file holds one search, but the table has no entries");
  if (entries.size() == 1) return entries[0];
  throw UsageError(fmt::format(
      "a T4 file holds one search, but there are {} entries; choose one with --kernel and --key, as in {}",
      entries.size(), options_for_first(entries)));
}

}  // namespace

void ShowCommand::run() const {
  const std::string chosen = choose_format(format, output);
  if (!output.empty()) {
    check_distinct(input, output);
    check_writable(output);
  }
  const std::vector<warptune::TableEntry> entries = select_entries(load_table(input).entries(), kernel, key);
  std::string content;
  if (chosen == "t4") content = t4_document(only_search(entries));
  if (chosen == "csv") content = csv_listing(entries, candidates);
  if (chosen == "text" && (!json || !output.empty())) content = text_listing(entries, candidates);
  const std::vector<std::string> warnings = find_mixed_sources(entries);
  print_warnings(warnings);

  // A T4 document is itself one JSON object.
  const bool wrapped = json && (chosen != "t4" || !output.empty());
  if (!wrapped || !output.empty()) write_output(output, content);
  if (wrapped) print(stdout, show_document(*this, chosen, entries, content, warnings));
}

}  // namespace cli

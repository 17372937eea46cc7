#include "spec/csv.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace warptune {
namespace {

/// As in a spreadsheet.
constexpr std::size_t most_columns = 16'384;

}  // namespace

std::string_view CsvReader::take_unquoted() {
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != separator_ && rest_[end] != '\r' && rest_[end] != '\n') ++end;
  const std::string_view cell = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return text::trim(cell);
}

std::string CsvReader::take_cell(CsvRow& row) {
  while (rest_.starts_with(' ') || (separator_ != '\t' && rest_.starts_with('\t'))) rest_.remove_prefix(1);
  if (!rest_.starts_with('"')) return std::string(take_unquoted());

  std::string cell;
  const std::size_t first_line = line_;
  std::size_t at = 1;
  for (; at < rest_.size(); ++at) {
    if (rest_.substr(at).starts_with("\"\"")) {
      ++at;
    } else if (rest_[at] == '"') {
      break;
    }
    if (rest_[at] == '\r' || (rest_[at] == '\n' && rest_[at - 1] != '\r')) ++line_;
    cell += rest_[at];
  }
  const bool is_closed = at < rest_.size();
  rest_.remove_prefix(std::min(at + 1, rest_.size()));
  const std::string_view after = take_unquoted();
  // A stray quote would otherwise swallow the rows up to the next one.
  if (!is_closed || (line_ != first_line && !after.empty()))
    row.fault = "a quote opens a cell and is not closed; close it or delete it";
  return after.empty() ? std::string(text::trim(cell)) : '"' + cell + '"' + std::string(after);
}

std::optional<CsvRow> CsvReader::next() {
  CsvRow row;
  while (!rest_.empty()) {
    const std::string_view start = rest_;
    row.line = line_;
    row.cells.assign(1, take_cell(row));
    while (rest_.starts_with(separator_)) {
      if (row.cells.size() == most_columns) {
        row.fault = "the row has more than 16384 cells";
        rest_ = {};
        return row;
      }
      rest_.remove_prefix(1);
      row.cells.push_back(take_cell(row));
    }
    row.text = start.substr(0, start.size() - rest_.size());
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++line_;
    if (!row.fault.empty() || !std::ranges::all_of(row.cells, &std::string::empty)) return row;
  }
  return std::nullopt;
}

}  // namespace warptune

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <warptune/error.hpp>
#include <warptune/shapes.hpp>

#include "spec/csv.hpp"
#include "spec/text.hpp"
#include "system/files.hpp"
#include "system/log.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

using text::quote;

constexpr std::size_t largest_shapes_file = std::size_t{4} << 20;
constexpr std::size_t most_shapes = 65'536;
constexpr std::size_t most_title_rows = 100;

/// Such as "1,024" and "1.024", which are a thousand in some countries and a fraction in the others.
bool may_be_thousands(std::string_view cell) {
  for (const std::string_view sign : {"-", "+", "\u2212"}) {
    if (cell.starts_with(sign)) cell.remove_prefix(sign.size());
  }
  const std::size_t mark = cell.find_first_of(".,");
  return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell[0] != '0' &&
         std::ranges::count_if(cell, text::is_digit) == std::ssize(cell) - 1;
}

/// Drops the no-break spaces that French and Nordic spreadsheets put between thousands, and mends a typeset
/// minus. Neither can mean anything else.
std::string plain_digits(std::string_view cell) {
  std::string digits;
  while (!cell.empty()) {
    for (const std::string_view space : {"\u00A0", "\u202F"}) {
      if (!cell.starts_with(space)) continue;
      const std::string_view group = cell.substr(space.size());
      if (std::ranges::find_if_not(group, text::is_digit) - group.begin() == 3) cell = group;
    }
    const bool is_minus = cell.starts_with("\u2212");
    digits += is_minus ? '-' : cell[0];
    cell.remove_prefix(is_minus ? 3 : 1);
  }
  return text::lower(digits);
}

/// Whole values become integers. A comma is a decimal mark, since one that separates cells is gone by now.
std::optional<Value> parse_value(std::string_view cell) {
  std::string digits = plain_digits(cell);
  if (digits == "true" || digits == "false") return Value(digits == "true");
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.erase(0, 1);
  std::ranges::replace(digits, ',', '.');
  const auto parses_as = [&digits](auto& number) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return error == std::errc() && end == digits.data() + digits.size();
  };
  if (std::int64_t integer = 0; parses_as(integer)) return Value(integer);
  double real = 0;
  // From 2^53, a double may not be the number that was written.
  if (!parses_as(real) || !(std::fabs(real) < 0x1p53)) return std::nullopt;
  return real == std::trunc(real) ? Value(static_cast<std::int64_t>(real)) : Value(real);
}

bool is_value(const std::string& cell) { return parse_value(cell).has_value(); }

bool is_summary_label(std::string_view cell) {
  constexpr auto labels = std::to_array<std::string_view>(
      {"total", "totals", "subtotal", "grand total", "sum", "average", "mean", "summe", "gesamt"});
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::count(labels, text::lower(cell)) != 0;
}

struct Header {
  CsvRow row;
  /// The columns that have one of the names, in any letter case.
  std::vector<std::size_t> named;
  char separator = ',';
};

/// A title may mention the names too, so this is the row with most of them before the numbers start.
Header find_header(CsvReader reader, const std::set<std::string>& lower_names) {
  Header best;
  for (std::size_t count = 0; count <= most_title_rows; ++count) {
    std::optional<CsvRow> row = reader.next();
    if (!row) break;
    const auto has_value = [&](std::size_t at) { return at < row->cells.size() && is_value(row->cells[at]); };
    if (std::ranges::any_of(best.named, has_value)) break;
    std::vector<std::size_t> named;
    for (std::size_t at = 0; at < row->cells.size(); ++at) {
      if (lower_names.contains(text::lower(row->cells[at]))) named.push_back(at);
    }
    if (named.size() >= best.named.size())
      best = {.row = std::move(*row), .named = std::move(named), .separator = reader.separator()};
  }
  return best;
}

/// Excel's first line, such as "sep=;", settles it.
std::string possible_separators(std::string_view content) {
  if (content.starts_with('"')) content.remove_prefix(1);
  const bool is_stated = content.size() > 4 && text::lower(content.substr(0, 4)) == "sep=";
  return is_stated && content[4] != '\r' && content[4] != '\n' ? std::string(1, content[4]) : ",;\t";
}

class ShapesReader {
 public:
  ShapesReader(const std::filesystem::path& path, const std::vector<std::string>& names)
      : file_(path.string()), content_(decode_text(read_file(path, largest_shapes_file))), names_(names) {}

  std::vector<Config> read() {
    choose_header();
    match_columns();
    warn_of_near_misses();
    std::vector<Config> shapes;
    std::size_t last_line = header_.row.line;
    CsvReader reader(content_, header_.separator);
    while (const std::optional<CsvRow> row = reader.next()) {
      if (!row->fault.empty()) fail(row->line, row->fault);
      if (row->line < header_.row.line) check_title(*row);
      if (row->line <= header_.row.line) continue;
      if (shapes.size() == most_shapes) fail(row->line, fmt::format("more than {} shapes", most_shapes));
      shapes.push_back(read_shape(*row));
      last_line = row->line;
    }
    if (shapes.empty()) fail(last_line, "no shape follows the header; add a row for each");
    if (ends_in_sums(shapes)) {
      fail(
          last_line,
          fmt::format("the last row ({}) is the sum of the others; delete it, or move it up if it is a shape",
                      shapes.back().to_string()));
    }
    return shapes;
  }

 private:
  struct Column {
    std::size_t index;
    std::string name;
  };

  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw FileError(fmt::format("{}:{}: {}", file_, line, problem));
  }

  void choose_header() {
    if (content_.find('\0') != std::string::npos)
      fail(1, "it is not text; from a spreadsheet, save it as CSV");
    std::set<std::string> lower_names;
    for (const std::string& name : names_) lower_names.insert(text::lower(name));
    lower_names.erase("");
    for (const char separator : possible_separators(content_)) {
      Header header = find_header({content_, separator}, lower_names);
      if (header.named.size() > header_.named.size()) header_ = std::move(header);
    }
    if (header_.named.empty()) {
      fail(1, fmt::format("no header names any of: {}; start with a row of names between commas, semicolons "
                          "or tabs",
                          fmt::join(names_, ", ")));
    }
    width_ = header_.row.cells.size();
    while (header_.row.cells[width_ - 1].empty()) --width_;
  }

  [[nodiscard]] bool is_used(const std::string& name) const {
    return std::ranges::count(columns_, name, &Column::name) != 0;
  }

  void match_columns() {
    const std::vector<std::string>& titles = header_.row.cells;
    const std::set<std::string> spelt(titles.begin(), titles.end());
    for (const std::size_t index : header_.named) {
      const std::string& title = titles[index];
      const bool is_exact = std::ranges::count(names_, title) != 0;
      std::set<std::string> meant;
      for (const std::string& name : names_) {
        if (is_exact ? name == title : text::lower(name) == text::lower(title) && !spelt.contains(name))
          meant.insert(name);
      }
      if (meant.empty()) continue;
      if (meant.size() > 1) {
        fail(header_.row.line, fmt::format("the column {} could be {}; spell it as one of them", quote(title),
                                           fmt::join(meant, " or ")));
      }
      if (is_used(*meant.begin()))
        fail(header_.row.line, fmt::format("two columns give {}; delete or rename one", *meant.begin()));
      columns_.push_back({.index = index, .name = *meant.begin()});
    }
  }

  /// A name that no column gives takes its default, so a misspelt column would go unnoticed.
  void warn_of_near_misses() const {
    std::vector<std::string> unused = names_;
    std::erase_if(unused, [this](const std::string& name) { return is_used(name); });
    for (std::size_t index = 0; index < width_; ++index) {
      const std::string title = header_.row.cells[index].substr(0, 100);
      if (title.empty() || std::ranges::count(columns_, index, &Column::index) != 0) continue;
      std::string advice = suggest(title, unused);
      // Such as "K (depth)".
      const std::string word(title.begin(), std::ranges::find_if_not(title, text::is_name_letter));
      if (!advice.ends_with('?') && !word.empty()) advice = suggest(word, unused);
      if (!advice.ends_with('?') && std::ranges::count(header_.named, index) != 0)
        advice = "; another column has that name in the right letter case";
      if (!advice.empty() && !advice.starts_with("; known"))
        warn(
            fmt::format("{}:{}: the column {} is left out{}", file_, header_.row.line, quote(title), advice));
    }
  }

  void check_title(const CsvRow& row) const {
    const auto has_value = [&row](const Column& column) {
      return column.index < row.cells.size() && is_value(row.cells[column.index]);
    };
    if (std::ranges::all_of(columns_, has_value)) {
      fail(row.line, fmt::format("{} looks like a shape, but the header is on line {}; move the header up",
                                 quote(row.text), header_.row.line));
    }
  }

  void check_width(const CsvRow& row) const {
    bool fits = row.cells.size() >= width_;
    // A remark may stand under an empty heading, but a number there has been pushed out of its column.
    for (std::size_t at = width_; fits && at < row.cells.size(); ++at)
      fits = row.cells[at].empty() || (at < header_.row.cells.size() && !is_value(row.cells[at]));
    if (fits) return;
    fail(row.line,
         fmt::format("the row {} has {} cell(s), but the header has {}; {}", quote(row.text),
                     row.cells.size(), width_,
                     row.cells.size() < width_ ? "give it one for each column, or delete it"
                                               : "write numbers as in 1024 and 0.5, and put text in quotes"));
  }

  [[nodiscard]] Value read_value(const CsvRow& row, const Column& column) const {
    const std::string& cell = row.cells[column.index];
    if (cell.empty()) fail(row.line, column.name + " is empty; give it a number, or delete the row");
    if (may_be_thousands(cell)) {
      const std::string before = cell.substr(0, cell.size() - 4);
      const std::string after = cell.substr(cell.size() - 3);
      fail(row.line,
           fmt::format("{0} is '{1}', which could be thousands or a fraction; write {2}{3} or {2}.{3}0",
                       column.name, cell, before, after));
    }
    if (const std::optional<Value> value = parse_value(cell)) return *value;
    fail(row.line,
         fmt::format("{} is {}, which is not a number in range; write one as in 1024 or 0.5, with no "
                     "unit or thousands separator, or delete the row",
                     column.name, quote(cell)));
  }

  /// An unquoted "1,024" is two cells, and a row that omits its last cell then has the right width.
  void check_split_numbers(const CsvRow& row) const {
    for (const Column& column : columns_) {
      for (const std::size_t at : {column.index, column.index + 1}) {
        if (at == 0 || at >= row.cells.size() || !row.cells[at].starts_with('0')) continue;
        const std::string joined = row.cells[at - 1] + ',' + row.cells[at];
        if (may_be_thousands(joined) && row.text.find(joined) != std::string_view::npos) {
          fail(row.line, fmt::format("'{}' could be one number or two; write numbers with no thousands "
                                     "separator or leading zero",
                                     joined));
        }
      }
    }
  }

  [[nodiscard]] Config read_shape(const CsvRow& row) const {
    if (const auto label = std::ranges::find_if(row.cells, is_summary_label); label != row.cells.end()) {
      fail(row.line,
           fmt::format("{} marks a row of totals; delete it, or relabel it if it is a shape", quote(*label)));
    }
    check_split_numbers(row);
    check_width(row);
    Config shape;
    for (const Column& column : columns_) shape.set(column.name, read_value(row, column));
    return shape;
  }

  /// Totals with no label. Two rows prove nothing, since 128, 256, 384 is a usual sweep.
  [[nodiscard]] bool ends_in_sums(const std::vector<Config>& shapes) const {
    return shapes.size() > 3 && std::ranges::all_of(columns_, [&shapes](const Column& column) {
             double sum = 0;
             for (const Config& shape : shapes) sum += shape[column.name].as<double>();
             const auto last = shapes.back()[column.name].as<double>();
             return std::fabs(sum - (2 * last)) < 1e-12 * std::fabs(last);
           });
  }

  std::string file_;
  std::string content_;
  std::vector<std::string> names_;
  Header header_;
  /// Up to the last column that has a heading.
  std::size_t width_ = 0;
  std::vector<Column> columns_;
};

}  // namespace

std::vector<Config> load_shapes(const std::filesystem::path& path, const std::vector<std::string>& names) {
  return ShapesReader(path, names).read();
}

}  // namespace warptune

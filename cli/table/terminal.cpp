#include "table/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "printing.hpp"

namespace cli {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// The bytes of the first character, or 0 if it is not fit to print.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t point = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    point = point << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  // Below these lie overlong forms, and a second set of control characters.
  constexpr std::array<char32_t, 3> least{0xa0, 0x800, 0x10000};
  const bool is_valid = point >= least[length - 2] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
  const bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return is_valid && !reorders ? length : 0;
}

std::size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = kept.find(text[0]) != std::string_view::npos ? 1 : printable_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string counted(std::size_t count, std::string_view one, std::string_view several) {
  if (count == 1) return fmt::format("1 {}", one);
  return several.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, several);
}

void print_warnings(const std::vector<std::string>& warnings) {
  constexpr std::size_t most = 10;
  for (std::size_t index = 0; index < std::min(warnings.size(), most); ++index)
    print(stderr, "warptune: warning: " + printable(warnings[index]) + "\n");
  if (warnings.size() > most)
    print(stderr, fmt::format("warptune: warning: and {} more; --json has all\n", warnings.size() - most));
}

std::string aligned(std::vector<Row> rows, std::string_view sides) {
  // One long cell must not pad every other row.
  constexpr std::size_t widest = 120;
  std::vector<std::size_t> widths(sides.size());
  std::vector<bool> used(sides.size());
  for (Row& row : rows) {
    row.resize(sides.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], std::min(width_of(row[column]), widest));
      if (&row != rows.data() && !row[column].empty()) used[column] = true;
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!used[column]) continue;
      const std::string padding(widths[column] - std::min(width_of(row[column]), widths[column]), ' ');
      text += "  " + (sides[column] == 'r' ? padding + row[column] : row[column] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace cli

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// Spells out, as "\x1b", each control character, mark that reorders text, and byte that is not UTF-8.
/// The characters in `kept` stay.
std::string printable(std::string_view text, std::string_view kept = "");

/// Such as "1 key" or "3 keys".
std::string counted(std::size_t count, std::string_view one, std::string_view several = "");

/// The first few, on standard error.
void print_warnings(const std::vector<std::string>& warnings);

using Row = std::vector<std::string>;

/// Indented, printable columns. `sides` has an 'l' or an 'r' for each; those that are empty below the first
/// row are left out.
std::string aligned(std::vector<Row> rows, std::string_view sides);

}  // namespace cli

#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace cli::report {

/// Safe between tags and within a quoted attribute. Text longer than `limit` bytes is cut, with a mark.
std::string escape(std::string_view text, std::size_t limit = 400);

// The rest take HTML, not text.

std::string note(std::string_view html);

struct Cell {
  std::string html;
  /// A class of the style sheet: "number", "code", "plot" or none.
  std::string_view kind = {};
};

std::string header_row(std::initializer_list<Cell> cells);
std::string row(std::initializer_list<Cell> cells);
/// With the `kind` "stacked", a narrow screen gives each row several lines.
std::string table(std::string_view rows, std::string_view kind = "");

std::string_view style_sheet();

}  // namespace cli::report

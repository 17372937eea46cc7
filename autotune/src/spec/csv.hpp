#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptune {

struct CsvRow {
  /// Where it starts, from 1.
  std::size_t line = 0;
  std::string_view text;
  /// Without their quotes and padding.
  std::vector<std::string> cells;
  /// What is wrong with it, if anything. It is no exception, since the separator may be only a guess.
  std::string_view fault;
};

/// Splits text into rows, whichever way its lines end.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// The next row that is not blank.
  std::optional<CsvRow> next();
  [[nodiscard]] char separator() const { return separator_; }

 private:
  std::string_view take_unquoted();
  std::string take_cell(CsvRow& row);

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
};

}  // namespace warptune

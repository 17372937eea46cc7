#include "system/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace warptune {
namespace {

/// Levenshtein's distance, blind to letter case.
std::size_t distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(right[column - 1]));
      const std::size_t best = std::min({row[column] + 1, row[column - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = row[column];
      row[column] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view unknown, const std::vector<std::string>& known) {
  if (known.empty()) return {};
  const auto nearest =
      std::ranges::min_element(known, {}, [&](const std::string& name) { return distance(unknown, name); });
  if (distance(unknown, *nearest) <= (unknown.size() + 1) / 3) return "; did you mean '" + *nearest + "'?";

  constexpr std::size_t most_listed = 24;
  std::string list = "; known: " + known.front();
  for (std::size_t index = 1; index < std::min(known.size(), most_listed); ++index)
    list += ", " + known[index];
  return known.size() > most_listed ? list + ", ..." : list;
}

}  // namespace warptune

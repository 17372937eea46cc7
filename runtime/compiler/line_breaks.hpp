#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

namespace warptune {

/// Stands in for `text`, so that the lines after it keep their numbers.
inline std::string line_breaks_of(std::string_view text) {
  std::string breaks;
  std::ranges::copy_if(text, std::back_inserter(breaks),
                       [](char letter) { return letter == '\n' || letter == '\r'; });
  return breaks;
}

}  // namespace warptune

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace warptune {

/// The end of an error about an unknown name: "; did you mean 'BLOCK'?", or else a list of the known ones.
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

template <class Range, class Name>
std::vector<std::string> names_of(const Range& items, Name name) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

}  // namespace warptune

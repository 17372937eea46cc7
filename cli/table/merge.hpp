#pragma once

#include <cstddef>
#include <string>
#include <vector>
#include <warptune/table.hpp>

namespace cli {

struct Merged {
  warptune::Table table;
  /// Entries that lost to another for the same kernel, device and key.
  std::size_t dropped = 0;
  std::vector<std::string> warnings;
};

/// Keeps the most trustworthy entry for each kernel, device and key. The order of `paths` matters only where
/// a winner's code has changed: then the later wins.
Merged merge_tables(const std::vector<std::string>& paths);

}  // namespace cli

#pragma once

#include <string>
#include <vector>
#include <warptune/table.hpp>

#include "table/entries.hpp"

namespace cli {

/// The entries that `--kernel` and `--key` ask for. Throws if they ask for something that is not there.
std::vector<warptune::TableEntry> select_entries(Entries entries, const std::string& kernel,
                                                 const std::string& key);

/// Options that choose the first of these entries alone.
std::string options_for_first(Entries entries);

}  // namespace cli

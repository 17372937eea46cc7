#pragma once

#include <string>
#include <vector>

#include "table/comparison.hpp"
#include "table/entries.hpp"
#include "table/merge.hpp"
#include "table_commands.hpp"

// All the JSON of these commands is made in one file, because its library is slow to compile.
namespace cli {

/// One search, in the T4 results format of the Open Autotuning schemas.
std::string t4_document(const warptune::TableEntry& entry);

/// Holds `content`, if there is any, or else names the file that was written.
std::string show_document(const ShowCommand& command, const std::string& format, Entries entries,
                          const std::string& content, const std::vector<std::string>& warnings);

/// For `table merge` and `report`.
std::string merged_document(const std::string& output, const Merged& merged);

std::string diff_document(const Comparison& comparison, double threshold, bool passed);

}  // namespace cli

#pragma once

#include <string>
#include <string_view>
#include <warptune/table.hpp>

namespace cli {

/// By its first bytes, or else by its extension, so that a damaged one is refused as what it is.
bool is_bundle(const std::string& path);
bool is_capture(const std::string& path);

/// A table, or the table of a bundle.
warptune::Table load_table(const std::string& path);

/// Better said before the work than after it.
void check_writable(const std::string& file);

/// To standard output if `file` is empty. A file that exists is replaced only on success.
void write_output(const std::string& file, std::string_view content);

/// Refuses an output that would overwrite this input.
void check_distinct(const std::string& input, const std::string& output);

}  // namespace cli

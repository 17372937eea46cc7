#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// Reads a list of shapes as a spreadsheet or an editor saves it: a header, and a row for each shape.
/// `names` are those that a shape may give. Columns are matched to them, and other columns are left out.
WARPTUNE_API std::vector<Config> load_shapes(const std::filesystem::path& path,
                                             const std::vector<std::string>& names);

}  // namespace warptune

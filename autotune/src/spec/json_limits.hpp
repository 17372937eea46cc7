#pragma once

#include <cstddef>
#include <string_view>

namespace warptune {

/// Refuses JSON that would take too much stack or memory once parsed. The FileError does not name the file.
void check_json_limits(std::string_view json, std::size_t most_values);

}  // namespace warptune

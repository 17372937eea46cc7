#pragma once

#include <filesystem>

namespace warptune {

/// As `lexically_normal`, but still the same file: ".." after a symbolic link leads to the parent of its
/// target. Other links stay as they are.
inline std::filesystem::path without_dots(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  fs::path result;
  for (const fs::path& part : path) {
    if (std::error_code error; part == ".." && fs::is_symlink(result, error)) {
      result = fs::canonical(result, error);
      if (error) return path;
    }
    result = (result / part).lexically_normal();
    // With a slash at its end, a link would pass for its target.
    if (!result.has_filename() && result.has_relative_path()) result = result.parent_path();
  }
  return result;
}

}  // namespace warptune

#pragma once

#include <filesystem>
#include <string>

namespace warptune {

/// The environment variables that the library obeys, read once.
struct Environment {
  /// Empty if there is nowhere to keep a cache.
  std::filesystem::path cache;
  std::filesystem::path cuda_home;
  std::string path;
  bool log = false;
};

const Environment& environment();

/// The cores that this process may run on.
int usable_cores();

}  // namespace warptune

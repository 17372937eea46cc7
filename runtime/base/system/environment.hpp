#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "system/cache_settings.hpp"

namespace warptune {

/// The environment variables that the library obeys, read once.
struct Environment {
  CacheSettings cache;
  std::filesystem::path cuda_home;
  std::vector<std::string> path;
  std::filesystem::path keep;
  std::filesystem::path capture;
  /// The most bytes of arguments that a capture holds.
  std::uint64_t capture_data_bytes = 0;
  /// The most compilers that run at once.
  int compile_jobs = INT32_MAX;
  bool line_info = false;
  bool log = false;
  bool retune = false;
  bool reproducible = false;
  /// The name of a policy.
  std::string on_miss;
  /// An older architecture for each GPU to pose as.
  std::string pose_as;
};

const Environment& environment();

}  // namespace warptune

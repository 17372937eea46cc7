#include "system/environment.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <warptune/cache.hpp>

#include "system/log.hpp"

namespace warptune {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): read once, under a static's lock
  return value != nullptr ? value : "";
}

bool is_set(const char* name) { return !variable(name).empty() && variable(name) != "0"; }

/// The working directory may change later.
std::string absolute(const std::string& path) {
  std::error_code ignored;
  return path.empty() ? path : std::filesystem::absolute(path, ignored).string();
}

std::vector<std::string> folders_in(const char* name) {
  std::vector<std::string> folders;
  std::istringstream list(variable(name));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.push_back(absolute(folder));
  }
  return folders;
}

std::uint64_t size_in(const char* name, const char* fallback) {
  const std::string text = variable(name);
  if (const std::optional<std::uint64_t> bytes = parse_size(text)) return *bytes;
  if (!text.empty())
    warn(name + (" is '" + text + "', not a size such as 500M, so the limit is ") + fallback);
  return parse_size(fallback).value_or(0);
}

int count_in(const char* name) {
  const std::string text = variable(name);
  int count = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), count).ptr == text.data() + text.size() &&
      count > 0)
    return count;
  if (!text.empty()) warn(name + (" is '" + text + "', not a positive number, so it sets no limit"));
  return INT32_MAX;
}

std::string cache_folder() {
  if (const auto chosen = variable("WARPTUNE_CACHE"); !chosen.empty()) return absolute(chosen);
  if (const auto xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) return xdg + "/warptune";
  if (const auto home = variable("HOME"); !home.empty()) return home + "/.cache/warptune";
  return {};
}

}  // namespace

const Environment& environment() {
  // Never destroyed, since a static Kernel may still use it while the process exits.
  static const auto* const values = new Environment{
      .cache = {.folder = cache_folder(),
                .layers = folders_in("WARPTUNE_CACHE_LAYERS"),
                .limit_bytes = size_in("WARPTUNE_CACHE_LIMIT", "2G")},
      .cuda_home = variable("CUDA_HOME"),
      .path = folders_in("PATH"),
      .keep = absolute(variable("WARPTUNE_KEEP")),
      .capture = absolute(variable("WARPTUNE_CAPTURE")),
      .capture_data_bytes = size_in("WARPTUNE_CAPTURE_DATA", "0"),
      .compile_jobs = count_in("WARPTUNE_COMPILE_JOBS"),
      .line_info = is_set("WARPTUNE_LINE_INFO"),
      .log = is_set("WARPTUNE_LOG"),
      .retune = is_set("WARPTUNE_RETUNE"),
      .reproducible = is_set("WARPTUNE_REPRODUCIBLE"),
      .on_miss = variable("WARPTUNE_ON_MISS"),
      .pose_as = variable("WARPTUNE_POSE_AS"),
  };
  return *values;
}

}  // namespace warptune

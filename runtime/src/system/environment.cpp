#include "system/environment.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace warptune {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): read once, under a static's lock
  return value != nullptr ? value : "";
}

std::filesystem::path cache_folder() {
  std::error_code ignored;
  if (const auto chosen = variable("WARPTUNE_CACHE"); !chosen.empty()) {
    return std::filesystem::absolute(chosen, ignored);
  }
  if (const auto xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) return xdg + "/warptune";
  if (const auto home = variable("HOME"); !home.empty()) return home + "/.cache/warptune";
  return {};
}

}  // namespace

const Environment& environment() {
  // Never destroyed, since a static Kernel may still use it while the process exits.
  static const auto* const values = new Environment{
      .cache = cache_folder(),
      .cuda_home = variable("CUDA_HOME"),
      .path = variable("PATH"),
      .log = !variable("WARPTUNE_LOG").empty() && variable("WARPTUNE_LOG") != "0",
  };
  return *values;
}

int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace warptune

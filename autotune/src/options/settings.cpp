#include <algorithm>
#include <atomic>
#include <warptune/settings.hpp>

#include "options/option_table.hpp"
#include "system/environment.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

std::optional<OnMiss> on_miss_in_environment() {
  const std::string& name = environment().on_miss;
  const auto* const found = std::ranges::find(on_miss_names, name);
  if (found != on_miss_names.end()) return static_cast<OnMiss>(found - on_miss_names.begin());
  if (!name.empty())
    warn("WARPTUNE_ON_MISS is '" + name + "', not tune, nearest, background or error, so it is ignored");
  return std::nullopt;
}

struct ProcessSettings {
  std::atomic<std::optional<OnMiss>> on_miss = on_miss_in_environment();
  std::atomic<bool> is_reproducible = environment().reproducible;
};

ProcessSettings& process_settings() {
  static ProcessSettings settings;
  return settings;
}

}  // namespace

void set_default_on_miss(std::optional<OnMiss> policy) { process_settings().on_miss = policy; }
std::optional<OnMiss> default_on_miss() { return process_settings().on_miss; }

void set_reproducible(bool is_on) { process_settings().is_reproducible = is_on; }
bool is_reproducible() { return process_settings().is_reproducible; }

}  // namespace warptune

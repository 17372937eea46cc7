#pragma once

#include <atomic>
#include <functional>
#include <warptune/kernel.hpp>
#include <warptune/result.hpp>

#include "call/variable_settings.hpp"
#include "device/backend.hpp"
#include "options/definition.hpp"
#include "store/known_results.hpp"
#include "system/log.hpp"
#include "trial/runner.hpp"

namespace warptune {

/// What a Kernel is on every device. No launch of a known key takes any of its locks.
struct KernelCore {
  const Definition definition;
  std::atomic<std::optional<OnMiss>> own_on_miss = definition.options.on_miss;
  /// Raised when a key's choice changes, which ends the launches that were resolved before.
  std::atomic<std::uint64_t> version = 0;
  SharedVariables variables{};
  KnownResults results{};
  /// Guarded by the results' mutex.
  std::function<void(const Progress&)> on_progress{};
  /// Stands between the search and each runner. Tests set it before the first call, to script what candidates
  /// do.
  std::function<std::unique_ptr<Runner>(std::unique_ptr<Runner>)> wrap_runner{};

  [[nodiscard]] bool uses_worker(Device device) const {
    if (!definition.options.worker.value_or(false)) return false;
    if (backend_of(device).admits_others()) return true;
    warn_once(
        "exclusive " + device.to_string(),
        device.to_string() +
            " is in exclusive-process mode, where no worker can start, so candidates run in this process");
    return false;
  }

  [[nodiscard]] bool has_usual_policy() const { return !own_on_miss.load() && !default_on_miss(); }
  [[nodiscard]] OnMiss on_miss(bool is_pretuned = false) const {
    if (const std::optional<OnMiss> own = own_on_miss) return *own;
    const OnMiss usual = definition.bundled ? OnMiss::nearest : OnMiss::tune;
    const OnMiss policy = default_on_miss().value_or(is_pretuned ? OnMiss::background : usual);
    // Whoever wrote such a function did not expect it to be called once its call has returned.
    const bool has_function = definition.options.reference.function || definition.options.compare;
    return policy == OnMiss::background && has_function ? usual : policy;
  }
};

struct detail::KernelAccess {
  static KernelCore& core_of(const Kernel& kernel);
};

}  // namespace warptune

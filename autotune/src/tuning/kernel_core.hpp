#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <warptune/result.hpp>
#include <warptune/table.hpp>

#include "call/variable_settings.hpp"
#include "options/definition.hpp"

namespace warptune {

/// What a Kernel is on every device.
struct KernelCore {
  const Definition definition;
  std::atomic<OnMiss> on_miss =
      definition.options.on_miss.value_or(definition.bundled ? OnMiss::nearest : OnMiss::tune);

  /// Guards the rest. No launch of a known key takes it.
  std::mutex mutex{};
  VariableSettings variables{};
  /// From `Kernel::use`.
  Table preferred{};
  /// For `Kernel::table`.
  Table results{};
  std::function<void(const Progress&)> on_progress{};
};

}  // namespace warptune

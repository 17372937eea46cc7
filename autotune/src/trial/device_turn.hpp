#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <warptune/device.hpp>

#include "system/growing_map.hpp"
#include "system/per_process.hpp"

namespace warptune {

/// Held while anything is put on a device's tuning stream, so that one candidate is timed at a time across
/// all kernels. A program's reference or reset must never run under it, since either may wait for another
/// tuning.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> take_turn(Device device) {
  // By name, since all contexts of one GPU share it.
  auto& mutexes = per_process<GrowingMap<std::string, std::unique_ptr<std::recursive_mutex>>>();
  return std::unique_lock(
      *mutexes.find_or_add(device.to_string(), [] { return std::make_unique<std::recursive_mutex>(); }));
}

}  // namespace warptune

#pragma once

#include <cstddef>
#include <functional>
#include <warptune/device.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// A program's own allocator of device memory. Any thread may call it.
struct Allocator {
  /// Memory that work on the stream may use from now on, aligned to 256 bytes. Null if there is no room.
  std::function<void*(Stream stream, std::size_t bytes)> allocate{};
  /// Called once the device has finished with the memory. Must not throw.
  std::function<void(void* memory)> release{};
};

/// Has tuning take its copies from `allocator`, for a program whose own pool holds the device's free memory.
/// Workspaces come from it too when the driver has no room. An empty allocator restores the driver's.
WARPTUNE_API void set_allocator(Device device, Allocator allocator);

}  // namespace warptune

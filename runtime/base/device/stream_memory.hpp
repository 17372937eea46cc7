#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <warptune/allocator.hpp>

#include "device/backend.hpp"

namespace warptune {

/// Null unless the program has set one for the device.
std::shared_ptr<const Allocator> allocator_of(Device device);

/// The streams of a piece of tuning's memory. Allocators keep a pool for each stream, so memory is asked for
/// on the caller's, where the program's free blocks are.
struct MemoryStreams {
  /// Its work on the memory waits for the allocation. It outlives the memory.
  Stream user;
  /// Needed only while allocating.
  Stream owner = user;
};

/// Device memory that is allocated and released in a stream's order, so that neither waits for the whole
/// device. It comes from the program's allocator, if there is one.
class StreamMemory {
 public:
  StreamMemory() = default;
  /// Throws an OutOfMemoryError if there is no room.
  StreamMemory(const MemoryStreams& streams, std::size_t bytes);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  std::unique_ptr<std::byte, std::function<void(std::byte*)>> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace warptune

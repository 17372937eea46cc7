#pragma once

#include "device/stream_memory.hpp"

namespace warptune {

/// Empties a GPU's L2 cache by writing other memory.
class CacheSweep {
 public:
  /// Takes twice the cache's size, because the cache does not evict in strict order.
  explicit CacheSweep(const MemoryStreams& streams) : stream_(streams.user) {
    const auto bytes = static_cast<std::size_t>(2 * stream_.device().info().l2_bytes);
    if (bytes != 0) memory_ = StreamMemory(streams, bytes);
  }

  void enqueue() const {
    if (memory_.bytes() != 0)
      backend_of(stream_.device()).fill(stream_.native(), memory_.data(), 0, memory_.bytes());
  }

 private:
  Stream stream_;
  StreamMemory memory_;
};

}  // namespace warptune

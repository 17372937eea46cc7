#pragma once

#include <cstddef>
#include <memory>

#include "device/backend.hpp"

namespace warptune {

/// Device memory that is allocated and released in a stream's order, so that neither waits for the device.
class StreamMemory {
 public:
  StreamMemory() = default;
  StreamMemory(Stream stream, std::size_t bytes)
      : memory_(static_cast<std::byte*>(backend_of(stream.device()).allocate_on(stream.native(), bytes)),
                {.backend = &backend_of(stream.device()), .stream = stream.native()}),
        bytes_(bytes) {}

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  struct Release {
    Backend* backend;
    NativeStream stream;
    void operator()(std::byte* memory) const { backend->release_on(stream, memory); }
  };

  std::unique_ptr<std::byte, Release> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace warptune

#pragma once

#include <cstdint>
#include <string>

#include "device/stream_memory.hpp"
#include "trial/comparer.hpp"

namespace warptune {

/// Device memory between two bands of a known pattern, which show whether a kernel wrote outside it.
class GuardedMemory {
 public:
  /// Its address agrees with `like` in the low bits, so that a kernel finds the alignment that it would.
  GuardedMemory(const MemoryStreams& streams, std::size_t bytes, std::uintptr_t like = 0);

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Such as "changed 4 bytes, the first at 0 past the end of", or nothing. Mends the bands.
  [[nodiscard]] std::string find_damage(const Comparer& comparer, const std::byte* pattern) const;

  /// One band's worth of the pattern, to compare with.
  static StreamMemory make_pattern(const MemoryStreams& streams);
  /// Mends the bands without a look at them.
  void repaint() const;

 private:
  Stream stream_;
  StreamMemory memory_;
  std::byte* data_;
  std::size_t bytes_;
};

}  // namespace warptune

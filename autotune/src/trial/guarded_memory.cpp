#include "trial/guarded_memory.hpp"

#include <fmt/format.h>

namespace warptune {
namespace {

/// Enough for a tile's worth of rows past the end of most matrices.
constexpr std::size_t band_bytes = std::size_t{256} * 1024;
constexpr std::size_t kept_alignment = 4096;
/// A moderate number as a float of 16 or 32 bits. NaN or a huge one would hide an update in place,
/// since adding to those leaves their bits as they were.
constexpr std::uint8_t pattern_byte = 0xBD;

void paint(Stream stream, std::byte* band) {
  backend_of(stream.device()).fill(stream.native(), band, pattern_byte, band_bytes);
}

}  // namespace

GuardedMemory::GuardedMemory(const MemoryStreams& streams, std::size_t bytes, std::uintptr_t like)
    : stream_(streams.user),
      memory_(streams, bytes + (2 * band_bytes) + kept_alignment),
      data_(memory_.data() + band_bytes),
      bytes_(bytes) {
  data_ += (like - reinterpret_cast<std::uintptr_t>(data_)) % kept_alignment;
  repaint();
}

void GuardedMemory::repaint() const {
  paint(stream_, data_ - band_bytes);
  paint(stream_, data_ + bytes_);
}

std::string GuardedMemory::find_damage(const Comparer& comparer, const std::byte* pattern) const {
  std::string damage;
  for (const bool after : {false, true}) {
    std::byte* band = after ? data_ + bytes_ : data_ - band_bytes;
    const bool in_words = reinterpret_cast<std::uintptr_t>(band) % 8 == 0;
    const auto compare_as = [&](dtype type) {
      return comparer.compare(
          {.actual = band, .expected = pattern, .count = band_bytes / size_of(type), .type = type}, {});
    };
    if (in_words && compare_as(dtype::u64).count == 0) continue;
    const Comparer::Differences found = compare_as(dtype::u8);
    if (found.count == 0) continue;
    paint(stream_, band);
    damage = after
                 ? fmt::format("changed {} bytes, the first at {} past the end of", found.count, found.first)
                 : fmt::format("changed {} bytes, the first at {} before the start of", found.count,
                               band_bytes - found.first);
  }
  return damage;
}

StreamMemory GuardedMemory::make_pattern(const MemoryStreams& streams) {
  StreamMemory pattern(streams, band_bytes);
  paint(streams.user, pattern.data());
  return pattern;
}

}  // namespace warptune

#pragma once

#include <vector>

#include "trial/footprint.hpp"
#include "trial/guarded_memory.hpp"

namespace warptune {

/// Copies of a footprint's regions, made in a stream's order.
class Snapshot {
 public:
  /// Copies in the order of the owner's stream. With `only_writable`, inputs stay where they are. Throws an
  /// OutOfMemoryError if there is no room.
  Snapshot(const MemoryStreams& streams, const Footprint& footprint, bool only_writable);

  /// Has the footprint read its regions from here, for as long as this lasts.
  void stand_in(Footprint& footprint) const;
  /// Where the caller's address is to be found. One outside every region stays as it is.
  [[nodiscard]] void* redirect(const void* pointer) const;

  /// Copies the regions again.
  void restore() const { copy_on(stream_); }
  /// Says which regions' guard bands were written to, or nothing.
  [[nodiscard]] std::string find_damage(const Comparer& comparer, const std::byte* pattern) const;
  void repaint_bands() const;

 private:
  void copy_on(Stream stream) const;

  Stream stream_;
  std::vector<Footprint::Region> regions_;
  std::vector<std::byte*> places_;
  /// With the index of its region.
  std::vector<std::pair<std::size_t, GuardedMemory>> copies_;
};

}  // namespace warptune

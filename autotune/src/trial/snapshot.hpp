#pragma once

#include <vector>

#include "trial/footprint.hpp"
#include "trial/guarded_memory.hpp"

namespace warptune {

/// Copies of a footprint's regions, made in a stream's order.
class Snapshot {
 public:
  /// With `only_writable`, inputs stay where they are. Throws a TuningError if there is no room.
  Snapshot(Stream stream, const Footprint& footprint, bool only_writable);

  /// Where the region at `index` is to be found.
  [[nodiscard]] std::byte* data(std::size_t index) const { return places_[index]; }
  /// Where the caller's address is to be found. One outside every region stays as it is.
  [[nodiscard]] void* redirect(const void* pointer) const;

  /// Copies the regions again.
  void restore() const;
  /// Says which regions' guard bands were written to, or nothing.
  [[nodiscard]] std::string find_damage(const Comparer& comparer, const std::byte* pattern) const;

 private:
  Stream stream_;
  std::vector<Footprint::Region> regions_;
  std::vector<std::byte*> places_;
  /// With the index of its region.
  std::vector<std::pair<std::size_t, GuardedMemory>> copies_;
};

}  // namespace warptune

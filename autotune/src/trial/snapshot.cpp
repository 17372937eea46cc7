#include "trial/snapshot.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

namespace warptune {

Snapshot::Snapshot(const MemoryStreams& streams, const Footprint& footprint, bool only_writable)
    : stream_(streams.user), regions_(footprint.regions) {
  for (const Footprint::Region& region : regions_) {
    if (only_writable && !region.writable) {
      places_.push_back(const_cast<std::byte*>(region.content));
      continue;
    }
    try {
      copies_.emplace_back(places_.size(), GuardedMemory(streams, region.bytes, region.address));
    } catch (const OutOfMemoryError& error) {
      throw OutOfMemoryError(fmt::format(
          "there is no room to copy {} for tuning ({}); free some memory, or pass it as wt::InPlace",
          region.name, error.what()));
    }
    places_.push_back(copies_.back().second.data());
  }
  copy_on(streams.owner);
  if (streams.owner.native() != stream_.native())
    backend_of(stream_.device()).order(stream_.native(), streams.owner.native());
}

void Snapshot::stand_in(Footprint& footprint) const {
  for (std::size_t index = 0; index < places_.size(); ++index)
    footprint.regions[index].content = places_[index];
}

void* Snapshot::redirect(const void* pointer) const {
  for (std::size_t index = 0; index < regions_.size(); ++index) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(pointer) - regions_[index].address;
    if (offset < regions_[index].bytes) return places_[index] + offset;
  }
  return const_cast<void*>(pointer);
}

void Snapshot::copy_on(Stream stream) const {
  for (const auto& [index, copy] : copies_) {
    backend_of(stream.device()).copy(stream.native(), copy.data(), regions_[index].content, copy.bytes());
  }
}

void Snapshot::repaint_bands() const {
  for (const auto& [index, copy] : copies_) copy.repaint();
}

std::string Snapshot::find_damage(const Comparer& comparer, const std::byte* pattern) const {
  std::string all;
  for (const auto& [index, copy] : copies_) {
    const std::string damage = copy.find_damage(comparer, pattern);
    if (!damage.empty())
      all += fmt::format("{}it {} {}", all.empty() ? "" : "; ", damage, regions_[index].name);
  }
  return all;
}

}  // namespace warptune

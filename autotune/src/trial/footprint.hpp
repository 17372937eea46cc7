#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/signature.hpp>

#include "call/extents.hpp"

namespace warptune {

/// The caller's memory that tuning has to copy.
struct Footprint {
  /// Arguments that overlap share a region, so their copies overlap in the same way.
  struct Region {
    std::string name;
    std::uintptr_t address;
    std::size_t bytes;
    bool writable = true;
    /// Where to read it: at `address`, unless a snapshot was taken.
    const std::byte* content = nullptr;
    /// What a writable region holds after a right launch, if a reference says.
    const std::byte* expected = nullptr;
    /// Opaque unless all that point into it agree.
    dtype type = dtype::opaque;
  };
  /// What a pointer that is not to const covers.
  struct Output {
    std::string name;
    std::uintptr_t address;
    std::size_t bytes;
    /// Opaque memory is compared byte by byte.
    dtype type;
  };

  std::vector<Region> regions;
  std::vector<Output> outputs;
  /// Of the InPlace arguments that have one.
  std::vector<std::function<void(Stream)>> resets;

  [[nodiscard]] bool has_expected() const {
    return std::ranges::any_of(regions, [](const Region& region) { return region.expected != nullptr; });
  }
};

/// Throws an ArgumentError that names any memory that the kernel may write but that cannot be copied.
/// Tuning `elsewhere`, such as "in a worker", cannot reach the caller's memory, and so copies the inputs too.
Footprint find_footprint(const Signature& interface, const Extents& extents, const Call& call,
                         const char* elsewhere);

}  // namespace warptune

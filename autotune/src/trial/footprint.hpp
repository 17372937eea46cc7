#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/error.hpp>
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
    /// What it holds after a right launch, if a reference says.
    const std::byte* expected = nullptr;
  };
  /// What a pointer to const covers. Its bytes are 0 if they are not known.
  struct Input {
    std::uintptr_t address;
    std::size_t bytes;
    dtype type;
  };

  std::vector<Region> regions;
  std::vector<Output> outputs;
  std::vector<Input> inputs;
  /// Of the InPlace arguments that have one, if they are used where they are.
  std::vector<std::function<void(Stream)>> resets;

  /// The call passes a handle, such as a surface's, as InPlace.
  bool has_handles = false;

  [[nodiscard]] bool has_expected() const {
    return std::ranges::any_of(outputs, [](const Output& output) { return output.expected != nullptr; });
  }
  /// Where to read the memory that the caller has at this address.
  [[nodiscard]] const std::byte* content_at(std::uintptr_t address) const;
};

/// Tuning cannot copy some of a call's memory, though the call itself may be right.
class Uncopyable : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Throws an Uncopyable that names any memory that the kernel may write but that cannot be copied.
/// Tuning `elsewhere`, such as "in a worker", cannot reach the caller's memory, and so copies the inputs too,
/// and InPlace memory. That is not checked there either, and restoring its copy takes the place of its reset.
Footprint find_footprint(const Signature& interface, const Extents& extents, const Call& call,
                         const char* elsewhere);

}  // namespace warptune

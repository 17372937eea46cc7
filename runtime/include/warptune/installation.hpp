#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include <warptune/export.hpp>

namespace warptune {

/// The state of one thing that the library depends on.
struct Diagnosis {
  enum class State : std::uint8_t {
    good,
    /// The library works without it, but can do less.
    limited,
    broken,
  };

  /// "driver", "device", "toolkit", "llvm", "nvrtc" or "cache".
  std::string topic;
  State state = State::good;
  std::string detail;
  /// How to mend it. Empty if it is good.
  std::string remedy{};
};

/// Initialises CUDA, but compiles and runs nothing.
WARPTUNE_API std::vector<Diagnosis> examine_installation();

}  // namespace warptune

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warptune {

struct CacheSettings {
  /// Empty if there is nowhere to write.
  std::string folder;
  /// Read-only, and searched in order after `folder`.
  std::vector<std::string> layers;
  std::uint64_t limit_bytes = 0;
};

}  // namespace warptune

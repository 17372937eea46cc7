#pragma once

#include <cstdint>
#include <string>
#include <warptune/cache.hpp>

namespace warptune {

/// Removes what killed writers left, and then the least recently used entries until `bytes` are left. Files
/// that are not named like entries are never touched. Returns what was removed.
CacheUsage trim(const std::string& folder, std::uint64_t bytes);

}  // namespace warptune

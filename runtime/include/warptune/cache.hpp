#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include <warptune/export.hpp>

namespace warptune {

struct CacheUsage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

struct CacheInfo {
  /// Empty if there is none, or if it is not trusted.
  std::filesystem::path folder;
  /// Read-only caches, which are searched after it.
  std::vector<std::filesystem::path> layers;
  std::uint64_t limit_bytes = 0;
  /// By kind: "binaries", "cubins", "preludes" and "winners".
  std::map<std::string, CacheUsage> kinds;
  CacheUsage total;
  /// Entries whose checksum fails. Counted only on request.
  std::optional<std::uint64_t> damaged;
};

/// With `verify`, reads every entry.
WARPTUNE_API CacheInfo cache_info(bool verify = false);

/// Removes the least recently used entries until `bytes` are left, or else the cache's limit, and any that
/// are damaged. Winners go last. Other processes may use the cache meanwhile. Returns what was removed.
WARPTUNE_API CacheUsage prune_cache(std::optional<std::uint64_t> bytes = std::nullopt);

/// Reads a size such as "4096", "500M" or "2GiB". Units are powers of 1024.
WARPTUNE_API std::optional<std::uint64_t> parse_size(const std::string& text);

}  // namespace warptune

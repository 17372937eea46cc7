#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/function_ref.hpp>

#include "system/cache_settings.hpp"

namespace warptune {

/// A folder of checksummed files that outlives the process. It never throws: what cannot be read is a miss,
/// and what cannot be written is a warning, given once. An entry appears by one rename, and there is no lock
/// that a killed process or a network file system could leave stuck.
class Cache {
 public:
  /// Leaves out, with a warning, a folder that others may write to.
  explicit Cache(CacheSettings settings);

  /// The one that the environment names.
  static const Cache& standard();

  /// `name` is a relative path, such as "binaries/<digest>".
  [[nodiscard]] std::optional<std::string> load(const std::string& name) const;
  /// Offers the entry of each folder in turn, until `accept` returns true.
  bool find(const std::string& name, FunctionRef<bool(std::string&)> accept) const;
  void store(const std::string& name, std::string_view bytes) const;

  /// The names of the entries in a subfolder, in all layers.
  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder) const;
  /// False if the writable folder had no such entry.
  bool remove(const std::string& name) const;

  [[nodiscard]] const CacheSettings& settings() const { return settings_; }

 private:
  void warn_if_vanished() const;

  CacheSettings settings_;
  /// The writable folder, and then the layers.
  std::vector<std::string> folders_;
  bool existed_ = false;
};

/// The payload of an entry. Empty if it is missing, damaged, of another version, or not to be trusted.
std::optional<std::string> read_entry(const std::string& folder, const std::string& name);

}  // namespace warptune

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptune {

/// A folder of checksummed files that outlives the process. It never throws: what cannot be read is a miss,
/// and what cannot be written is a warning, given once.
class Cache {
 public:
  /// An empty path, or a folder that others may write to, gives a cache that holds nothing.
  explicit Cache(std::filesystem::path folder);

  /// The one that the environment names.
  static const Cache& standard();

  /// `name` is a relative path, such as "binaries/<digest>".
  [[nodiscard]] std::optional<std::string> load(const std::string& name) const;
  void store(const std::string& name, std::string_view bytes) const;

  /// The names of the entries in a subfolder.
  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder) const;
  void remove(const std::string& name) const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace warptune

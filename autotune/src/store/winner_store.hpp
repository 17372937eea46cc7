#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>
#include <warptune/function_ref.hpp>
#include <warptune/table.hpp>

#include <span>
#include "system/mutex.hpp"

namespace warptune {

/// One implementation's winners on one kind of device, in the cache. Each key has a file of its own, so that
/// processes that store at the same moment lose nothing.
class WinnerStore {
 public:
  /// `subject` says what the entries are for. `source_path` is empty if the source is not a file.
  WinnerStore(const TableEntry& subject, const std::string& source_text, const std::string& source_path);

  /// What every layer has for the key, finished or not. Results of made-up indices are kept apart, and are
  /// read only if asked for.
  [[nodiscard]] std::vector<TableEntry> find(const Config& key, bool made_up_too) const;
  /// Visits those of every key and every device, while `visit` returns true.
  void for_each(FunctionRef<bool(TableEntry&)> visit) const;
  /// Up to `most` of those, with only their keys and winners.
  [[nodiscard]] std::vector<TableEntry> sample(std::size_t most) const;
  void store(const TableEntry& entry) const;

  /// What `sample` left out of one.
  [[nodiscard]] std::optional<TableEntry> whole(const TableEntry& sampled) const;

  /// The keys of all the stored stretches.
  [[nodiscard]] std::vector<Config> stretch_keys() const;
  /// Replaces the stretches of earlier tunings that lay within `range`, the key of all of these together.
  void store_range(const Config& range, std::span<const TableEntry> stretches) const;

  /// Removes the winners that an earlier text of the same file had for this key. True if there were any.
  [[nodiscard]] bool remove_outdated(const Config& key);

 private:
  [[nodiscard]] std::string prefix(const Config& key) const { return prefix(key, device_); }
  [[nodiscard]] std::string prefix(const Config& key, const std::string& device) const;
  [[nodiscard]] std::string folder_of_ranges() const;
  [[nodiscard]] std::optional<TableEntry> decode(std::string_view bytes) const;

  std::string folder_;
  std::string device_;
  std::string text_digest_;
  std::string path_digest_;
  DataMutex mutex_;
  /// The entries of other source texts. Listed once, since a listing for each key would take quadratic time.
  std::optional<std::set<std::string>> of_other_texts_;
};

}  // namespace warptune

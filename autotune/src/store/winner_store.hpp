#pragma once

#include <optional>
#include <string>
#include <vector>
#include <warptune/function_ref.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// One implementation's winners on one kind of device, in the cache. Each key has a file of its own, so that
/// processes that store at the same moment lose nothing.
class WinnerStore {
 public:
  /// `subject` says what the entries are for. `source_path` is empty if the source is not a file.
  WinnerStore(const TableEntry& subject, const std::string& source_text, const std::string& source_path);

  /// The best that any layer has: a final winner for this space, else a point to resume from, else the
  /// winner for another space, else one that is not current.
  [[nodiscard]] std::optional<TableEntry> find(const Config& key,
                                               FunctionRef<bool(const TableEntry&)> is_current) const;
  /// Visits those of every key and every device, while `visit` returns true.
  void for_each(FunctionRef<bool(TableEntry&)> visit) const;
  /// Up to `most` of those, with only their keys and winners.
  [[nodiscard]] std::vector<TableEntry> sample(std::size_t most) const;
  void store(const TableEntry& entry) const;

  /// Removes the winners that an earlier text of the same file had for this key. True if there were any.
  [[nodiscard]] bool remove_outdated(const Config& key) const;

 private:
  [[nodiscard]] std::string prefix(const Config& key) const;
  [[nodiscard]] std::optional<TableEntry> decode(std::string_view bytes) const;

  std::string folder_;
  std::string device_;
  std::string space_;
  std::string text_digest_;
  std::string path_digest_;
};

}  // namespace warptune

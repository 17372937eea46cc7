#include "store/winner_store.hpp"

#include <warptune/error.hpp>

#include "cache.hpp"
#include "system/digest.hpp"

namespace warptune {

// An entry is "winners/<kernel>/<device and key>-<source text>". It holds the hash of the source's path, and
// then a table.
WinnerStore::WinnerStore(const TableEntry& subject, const std::string& source_text,
                         const std::string& source_path)
    : folder_("winners/" + Digester().add(subject.kernel).add(subject.identity).finish()),
      device_(subject.device + " " + subject.arch),
      text_digest_(digest(source_text)),
      path_digest_(digest(source_path)) {}

std::string WinnerStore::prefix(const Config& key) const {
  return folder_ + "/" + Digester().add(device_).add(key.to_string()).finish() + "-";
}

std::optional<TableEntry> WinnerStore::load(const std::string& name) const {
  const std::optional<std::string> bytes = Cache::standard().load(name);
  if (!bytes || bytes->size() < path_digest_.size()) return std::nullopt;
  try {
    const Table table = Table::from_json(std::string_view(*bytes).substr(path_digest_.size()));
    if (table.entries().size() == 1) return table.entries().front();
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): what a newer release wrote is a miss
  }
  return std::nullopt;
}

std::optional<TableEntry> WinnerStore::find(const Config& key) const {
  return load(prefix(key) + text_digest_);
}

void WinnerStore::for_each(FunctionRef<bool(TableEntry)> visit) const {
  for (const std::string& name : Cache::standard().list(folder_)) {
    std::optional<TableEntry> entry = name.ends_with(text_digest_) ? load(name) : std::nullopt;
    if (entry && !visit(std::move(*entry))) return;
  }
}

std::vector<TableEntry> WinnerStore::sample(std::size_t most) const {
  std::vector<TableEntry> entries;
  for_each([&](TableEntry entry) {
    entry.candidates = std::vector<Measurement>();
    entry.rejected = std::vector<Rejection>();
    entries.push_back(std::move(entry));
    return entries.size() < most;
  });
  return entries;
}

void WinnerStore::store(const TableEntry& entry) const {
  Table table;
  table.add(entry);
  Cache::standard().store(prefix(entry.key) + text_digest_, path_digest_ + table.to_json());
}

bool WinnerStore::remove_outdated(const Config& key) const {
  if (path_digest_ == digest("")) return false;
  const std::string of_key = prefix(key);
  bool removed = false;
  for (const std::string& name : Cache::standard().list(folder_)) {
    if (!name.starts_with(of_key) || name.ends_with(text_digest_)) continue;
    if (!Cache::standard().load(name).value_or("").starts_with(path_digest_)) continue;
    Cache::standard().remove(name);
    removed = true;
  }
  return removed;
}

}  // namespace warptune

#include "store/winner_store.hpp"

#include <warptune/error.hpp>

#include <algorithm>
#include "binary/binary_json.hpp"
#include "cache/cache.hpp"
#include "options/option_json.hpp"
#include "store/device_text.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

/// A result that is not final has an entry of its own, so that it never replaces another process's winner.
constexpr const char* provisional = "-provisional";
constexpr const char* made_up = "-made-up";

std::string device_of(const TableEntry& entry) { return device_text(entry) + " " + entry.arch; }

/// A range's entry holds only the keys of its stretches, so that starting reads little.
std::vector<Config> load_keys(const std::string& name) {
  try {
    return nlohmann::json::from_msgpack(Cache::standard().load(name).value_or("")).get<std::vector<Config>>();
  } catch (const std::exception&) {
    return {};  // What a newer release wrote is a miss.
  }
}

}  // namespace

// An entry is "winners/<kernel>/<device and key>-<source text>". It holds the hash of the source's path, and
// then a table.
WinnerStore::WinnerStore(const TableEntry& subject, const std::string& source_text,
                         const std::string& source_path)
    : folder_("winners/" + Digester().add(subject.kernel).add(subject.identity).finish()),
      device_(device_of(subject)),
      text_digest_(digest(source_text)),
      path_digest_(digest(source_path)) {}

std::string WinnerStore::prefix(const Config& key, const std::string& device) const {
  return folder_ + "/" + Digester().add(device).add(key.to_string()).finish() + "-";
}

std::string WinnerStore::folder_of_ranges() const {
  return "winners/" + Digester().add(folder_).add(device_).add(text_digest_).finish();
}

std::vector<Config> WinnerStore::stretch_keys() const {
  std::vector<Config> keys;
  for (const std::string& name : Cache::standard().list(folder_of_ranges()))
    std::ranges::move(load_keys(name), std::back_inserter(keys));
  return keys;
}

void WinnerStore::store_range(const Config& range, std::span<const TableEntry> stretches) const {
  std::vector<Config> keys;
  for (const TableEntry& entry : stretches) {
    store(entry);
    keys.push_back(entry.key);
  }
  const auto lies_within = [&](const Config& key) { return overlap(key, range) == key; };
  const std::string own = folder_of_ranges() + "/" + digest(range.to_string());
  for (const std::string& name : Cache::standard().list(folder_of_ranges())) {
    const std::vector<Config> earlier = load_keys(name);
    if (earlier.empty() || !std::ranges::all_of(earlier, lies_within)) continue;
    if (name != own) Cache::standard().remove(name);
    for (const Config& key : earlier) {
      if (std::ranges::count(keys, key) != 0) continue;
      for (const char* suffix : {"", provisional})
        Cache::standard().remove(prefix(key) + text_digest_ + suffix);
    }
  }
  Cache::standard().store(own, to_bytes(keys));
}

std::optional<TableEntry> WinnerStore::whole(const TableEntry& sampled) const {
  return decode(Cache::standard().load(prefix(sampled.key, device_of(sampled)) + text_digest_).value_or(""));
}

std::optional<TableEntry> WinnerStore::decode(std::string_view bytes) const {
  if (bytes.size() < path_digest_.size()) return std::nullopt;
  try {
    const Table table = Table::from_json(bytes.substr(path_digest_.size()));
    if (table.entries().size() == 1) return table.entries().front();
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): what a newer release wrote is a miss
  }
  return std::nullopt;
}

std::vector<TableEntry> WinnerStore::find(const Config& key, bool made_up_too) const {
  std::vector<TableEntry> entries;
  const auto read = [&](const char* suffix) {
    Cache::standard().find(prefix(key) + text_digest_ + suffix, [&](const std::string& bytes) {
      if (std::optional<TableEntry> entry = decode(bytes)) entries.push_back(std::move(*entry));
      return false;
    });
  };
  // A point to resume from is newer than the winner of another space.
  read(provisional);
  read("");
  if (made_up_too) read(made_up);
  return entries;
}

void WinnerStore::for_each(FunctionRef<bool(TableEntry&)> visit) const {
  for (const std::string& name : Cache::standard().list(folder_)) {
    if (name.find(text_digest_) == std::string::npos || name.ends_with(made_up)) continue;
    std::optional<TableEntry> entry = decode(Cache::standard().load(name).value_or(""));
    if (entry && !visit(*entry)) return;
  }
}

std::vector<TableEntry> WinnerStore::sample(std::size_t most) const {
  std::vector<TableEntry> entries;
  for_each([&](TableEntry& entry) {
    entry.candidates = std::vector<Measurement>();
    entry.rejected = std::vector<Rejection>();
    entry.probes = std::vector<Probe>();
    entries.push_back(std::move(entry));
    return entries.size() < most;
  });
  return entries;
}

void WinnerStore::store(const TableEntry& entry) const {
  Table table;
  table.add(entry);
  const std::string name = prefix(entry.key) + text_digest_;
  if (entry.made_up_indices) return Cache::standard().store(name + made_up, path_digest_ + table.to_json());
  const bool is_final = !entry.space.empty() && !entry.contended;
  Cache::standard().store(is_final ? name : name + provisional, path_digest_ + table.to_json());
  if (is_final) Cache::standard().remove(name + provisional);
}

bool WinnerStore::remove_outdated(const Config& key) {
  if (path_digest_ == digest("")) return false;
  const std::scoped_lock lock(mutex_);
  if (!of_other_texts_) {
    of_other_texts_.emplace();
    for (std::string& name : Cache::standard().list(folder_)) {
      if (name.find(text_digest_) == std::string::npos) of_other_texts_->insert(std::move(name));
    }
  }
  const std::string of_key = prefix(key);
  bool removed = false;
  for (auto name = of_other_texts_->lower_bound(of_key);
       name != of_other_texts_->end() && name->starts_with(of_key); ++name) {
    if (Cache::standard().load(*name).value_or("").starts_with(path_digest_))
      removed |= Cache::standard().remove(*name);
  }
  return removed;
}

}  // namespace warptune

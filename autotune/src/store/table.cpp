#include <algorithm>
#include <array>
#include <tuple>
#include <warptune/result.hpp>
#include <warptune/table.hpp>

#include "store/overlaps.hpp"
#include "system/file_lock.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

constexpr std::size_t largest_table = std::size_t{1} << 30;

/// Numbers in their own order, so that 512 comes before 1024.
bool key_less(const Config& left, const Config& right) {
  return std::ranges::lexicographical_compare(
      left, right, [](const Config::Item& one, const Config::Item& other) {
        const auto rank = [](const Config::Item& item) {
          const Value& value = item.second;
          const std::optional<Range> range = value.is_text() ? Range::parse({}, value.text()) : std::nullopt;
          return std::tuple(std::string_view(item.first), range ? range->first : 0, value.text(),
                            value.is_text() ? 0 : value.as<double>(),
                            value.is_integer() ? value.as<std::int64_t>() : 0);
        };
        return rank(one) < rank(other);
      });
}

bool entry_less(const TableEntry& left, const TableEntry& right) {
  const auto subject = [](const TableEntry& entry) {
    return std::tie(entry.kernel, entry.implementation, entry.identity, entry.device, entry.arch);
  };
  return subject(left) != subject(right) ? subject(left) < subject(right) : key_less(left.key, right.key);
}

/// Puts an entry among those of its key, which end at `end`. A key has one for each part of a GPU.
void put_entry(std::vector<TableEntry>& entries, std::vector<TableEntry>::iterator end, TableEntry entry) {
  auto first = end;
  while (first != entries.begin() && !entry_less(first[-1], entry)) --first;
  const auto replaced = std::ranges::remove_if(
      first, end, [&](const TableEntry& each) { return has_same_device(each, entry); });
  const auto place =
      std::ranges::upper_bound(first, replaced.begin(), entry.sm_count, {}, &TableEntry::sm_count) -
      entries.begin();
  entries.erase(replaced.begin(), end);
  entries.insert(entries.begin() + place, std::move(entry));
}

std::vector<TableEntry> without_replaced(std::vector<TableEntry> sorted) {
  std::vector<TableEntry> kept;
  kept.reserve(sorted.size());
  for (TableEntry& entry : sorted) put_entry(kept, kept.end(), std::move(entry));
  return kept;
}

}  // namespace

Table::Table(std::vector<TableEntry> entries) : entries_(std::move(entries)) {
  remove_overlaps(entries_);
  if (!std::ranges::is_sorted(entries_, entry_less)) std::ranges::stable_sort(entries_, entry_less);
  entries_ = without_replaced(std::move(entries_));
}

void Table::update(Table other) {
  std::vector<TableEntry> all;
  if (std::ranges::any_of(other.entries_, is_stretch)) {
    all = entries_;
    std::ranges::move(other.entries_, std::back_inserter(all));
    *this = Table(std::move(all));
    return;
  }
  all.reserve(entries_.size() + other.entries_.size());
  std::merge(std::move_iterator(entries_.begin()), std::move_iterator(entries_.end()),
             std::move_iterator(other.entries_.begin()), std::move_iterator(other.entries_.end()),
             std::back_inserter(all), entry_less);
  entries_ = without_replaced(std::move(all));
}

Table Table::load(const std::filesystem::path& path) {
  return from_json(decode_text(read_file(path, largest_table)), path.string());
}

void Table::save(const std::filesystem::path& path) const { write_file(path, to_json()); }

void Table::add_to(const std::filesystem::path& path) const {
  namespace fs = std::filesystem;
  std::error_code missing;
  // A pipe holds no table, and may have no folder for the lock.
  if (fs::exists(path, missing) && !fs::is_regular_file(path, missing)) return save(path);
  const FileLock lock(path);
  Table all = fs::exists(path, missing) && !fs::is_empty(path, missing) ? load(path) : Table();
  all.update(*this);
  all.save(path);
}

void Table::add(TableEntry entry) {
  if (is_stretch(entry)) return update(Table({std::move(entry)}));
  const auto end = std::ranges::upper_bound(entries_, entry, entry_less);
  put_entry(entries_, end, std::move(entry));
}

const TableEntry* Table::find(const TableEntry& like) const {
  for (const TableEntry& entry : std::ranges::equal_range(entries_, like, entry_less)) {
    if (has_same_device(entry, like)) return &entry;
  }
  return nullptr;
}

std::string_view to_string(Check check) {
  return std::to_array({"none", "consensus", "reference"}).at(static_cast<std::size_t>(check));
}

std::string_view to_string(Reason reason) {
  return std::to_array({"compile", "resources", "wrong", "out_of_bounds", "crash", "timeout"})
      .at(static_cast<std::size_t>(reason));
}

std::string_view to_string(Origin origin) {
  return std::to_array({"tuned", "stored", "nearest", "default"}).at(static_cast<std::size_t>(origin));
}

}  // namespace warptune

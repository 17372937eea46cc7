#include "store/known_results.hpp"

#include <algorithm>
#include <ranges>

#include "store/overlaps.hpp"
#include "variants/variants.hpp"

namespace warptune {
namespace {

std::size_t hash_of(const TableEntry& entry) {
  return std::hash<std::string>()(entry.identity) ^ ConfigHash()(entry.key);
}

bool is_for_same_key(const TableEntry& one, const TableEntry& other) {
  return one.identity == other.identity && one.key == other.key && one.kernel == other.kernel &&
         one.arch == other.arch;
}

}  // namespace

void KnownResults::give(std::vector<TableEntry> entries, Shelf shelf) {
  ++epoch_;
  if (!labels_.empty()) {
    for (TableEntry& entry : entries) put(std::move(entry), {.shelf = shelf});
    return;
  }
  for (TableEntry& entry : batches_.emplace_back(std::move(entries)))
    add({.entry = &entry, .shelf = shelf, .serial = ++serial_}, hash_of(entry));
}

void KnownResults::add(const Label& label, std::size_t hash) {
  if (!label.is_used && is_stretch(*label.entry)) stretches_.push_back(labels_.size());
  places_.emplace(hash, labels_.size());
  labels_.push_back(label);
}

void KnownResults::use(const StoredResult& result) {
  put(result.entry, {.shelf = result.shelf,
                     .is_settled = result.is_settled,
                     .is_confirmed = result.is_confirmed,
                     .is_used = true});
}

void KnownResults::put(TableEntry entry, Label label) {
  label.serial = ++serial_;
  const std::size_t hash = hash_of(entry);
  for (auto [place, last] = places_.equal_range(hash); place != last; ++place) {
    TableEntry& old = *labels_[place->second].entry;
    // A given result of made-up indices stands beside one of real data, and does not replace it.
    if (labels_[place->second].is_used != label.is_used || !is_for_same_key(old, entry) ||
        !has_same_device(old, entry) || (!label.is_used && old.made_up_indices != entry.made_up_indices))
      continue;
    if (label.is_used && entry.estimated && !old.estimated) return;
    old = std::move(entry);
    label.entry = &old;
    labels_[place->second] = label;
    return;
  }
  label.entry = &batches_.emplace_back().emplace_back(std::move(entry));
  add(label, hash);
}

const TableEntry* KnownResults::find_given(const TableEntry& like) const {
  for (auto [place, last] = places_.equal_range(hash_of(like)); place != last; ++place) {
    const Label& label = labels_[place->second];
    if (label.shelf != Shelf::cache && is_for_same_key(*label.entry, like)) return label.entry;
  }
  return nullptr;
}

void KnownResults::for_each_stretch(FunctionRef<void(const TableEntry&, Shelf)> visit) const {
  std::vector<std::size_t> places = stretches_;
  std::ranges::sort(places, std::greater(), [&](std::size_t place) { return labels_[place].serial; });
  for (const std::size_t place : places) visit(*labels_[place].entry, labels_[place].shelf);
}

std::vector<StoredResult> KnownResults::find(const TableEntry& like) const {
  std::vector<std::size_t> places;
  for (auto [place, last] = places_.equal_range(hash_of(like)); place != last; ++place) {
    if (is_for_same_key(*labels_[place->second].entry, like)) places.push_back(place->second);
  }
  std::ranges::sort(places, std::greater(), [&](std::size_t place) { return labels_[place].serial; });
  std::vector<StoredResult> found;
  found.reserve(places.size());
  for (const std::size_t place : places) {
    const Label& label = labels_[place];
    found.push_back({.entry = *label.entry,
                     .shelf = label.shelf,
                     .is_confirmed = label.is_confirmed,
                     .is_settled = label.is_settled});
  }
  return found;
}

Table KnownResults::table(bool given_too) const {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < labels_.size(); ++place) {
    if (labels_[place].is_used || given_too) places.push_back(place);
  }
  std::ranges::sort(places, {}, [&](std::size_t place) {
    return std::pair(labels_[place].is_used || !labels_[place].entry->made_up_indices, labels_[place].serial);
  });
  std::vector<TableEntry> entries;
  entries.reserve(places.size());
  for (const std::size_t place : places) entries.push_back(*labels_[place].entry);
  return Table(std::move(entries));
}

}  // namespace warptune

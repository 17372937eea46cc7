#include "table/alignment.hpp"

#include <algorithm>
#include <map>

#include "table/entries.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// Of its winner at that shape, or null.
const wt::Measurement* timing_at(const wt::TableEntry& entry, const wt::Config& shape) {
  const auto probe = std::ranges::find(entry.probes, shape, &wt::Probe::key);
  if (probe == entry.probes.end()) return nullptr;
  const auto timing = std::ranges::find(probe->candidates, entry.config, &wt::Measurement::config);
  return timing != probe->candidates.end() ? &*timing : nullptr;
}

wt::TableEntry piece_of(wt::TableEntry entry, const wt::Config& key, const wt::Measurement* timing) {
  entry.key = key;
  entry.time_us = timing != nullptr ? timing->time_us : 0;
  entry.spread_us = timing != nullptr ? timing->spread_us : 0;
  return entry;
}

}  // namespace

void align_stretches(wt::Table& before, wt::Table& after) {
  std::multimap<std::string, const wt::TableEntry*> earlier;
  for (const wt::TableEntry& entry : before.entries()) {
    if (std::string range = range_fingerprint(entry); !range.empty())
      earlier.emplace(std::move(range), &entry);
  }
  std::vector<wt::TableEntry> old_pieces;
  std::vector<wt::TableEntry> new_pieces;
  for (const wt::TableEntry& entry : after.entries()) {
    for (auto [each, last] = earlier.equal_range(range_fingerprint(entry)); each != last; ++each) {
      const wt::TableEntry& old = *each->second;
      const std::optional<wt::Config> common = wt::overlap(entry.key, old.key);
      if (!common) continue;
      std::pair<const wt::Measurement*, const wt::Measurement*> timings{};
      for (const wt::Probe& probe : entry.probes) {
        const std::pair both(timing_at(old, probe.key), timing_at(entry, probe.key));
        if (both.first != nullptr && both.second != nullptr) timings = both;
      }
      old_pieces.push_back(piece_of(old, *common, timings.first));
      new_pieces.push_back(piece_of(entry, *common, timings.second));
    }
  }
  before.update(wt::Table(std::move(old_pieces)));
  after.update(wt::Table(std::move(new_pieces)));
}

}  // namespace cli

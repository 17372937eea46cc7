#include "bundle/cover.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <warptune/objective.hpp>

namespace warptune {
namespace {

/// Greedy: the configuration that serves most of what is left, and of equals the one that loses least.
void cover_group(std::vector<TableEntry*> entries, double max_loss) {
  std::map<std::string, std::vector<std::pair<std::size_t, double>>> served;
  // Only a winner has its code's hash in the table, so only winners are known to be the code that was timed.
  for (const TableEntry* entry : entries) served[entry->config.to_string()];
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const TableEntry& entry = *entries[index];
    const Objective objective = Objective::of(entry);
    for (const Measurement& each : entry.candidates) {
      const auto list = served.find(each.config.to_string());
      if (list != served.end() &&
          (each.config == entry.config ||
           (!each.unchecked && objective.cost(each) * (1 - max_loss) <= objective.cost(entry))))
        list->second.emplace_back(index, objective.cost(entry) / std::max(objective.cost(each), 1e-9));
    }
  }
  std::vector<bool> is_served(entries.size());
  std::set<std::string> chosen;
  while (true) {
    const std::string* best = nullptr;
    std::pair<std::size_t, double> best_score{0, 0};
    for (auto& [config, list] : served) {
      std::erase_if(list, [&](const auto& item) { return is_served[item.first]; });
      std::pair<std::size_t, double> score{list.size(), 0};
      for (const auto& item : list) score.second += item.second;
      if (score > best_score) std::tie(best, best_score) = std::pair(&config, score);
    }
    if (best == nullptr) break;
    chosen.insert(*best);
    for (const auto& item : served[*best]) is_served[item.first] = true;
  }
  for (TableEntry* entry : entries) {
    const Objective objective = Objective::of(*entry);
    const auto rank = [&](const Measurement& each) {
      return std::tuple(each.unchecked || !chosen.contains(each.config.to_string()),
                        each.config != entry->config, objective.cost(each));
    };
    const auto kept = std::ranges::min_element(entry->candidates, {}, rank);
    if (kept == entry->candidates.end() || kept->config == entry->config) continue;
    entry->config = kept->config;
    entry->time_us = kept->time_us;
    entry->spread_us = kept->spread_us;
    entry->energy_uj = kept->energy_uj;
    std::rotate(entry->candidates.begin(), kept, kept + 1);
  }
}

}  // namespace

Table cover(const Table& table, double max_loss) {
  std::vector<TableEntry> entries = table.entries();
  std::map<std::pair<std::string, std::string>, std::vector<TableEntry*>> groups;
  for (TableEntry& entry : entries) groups[{entry.implementation, entry.arch}].push_back(&entry);
  for (auto& item : groups) cover_group(std::move(item.second), max_loss);
  return Table(std::move(entries));
}

}  // namespace warptune

#include "table/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

constexpr double deviations_of_noise = 3;

std::string problem_of(const wt::TableEntry& entry, bool by_device, bool by_identity) {
  return fingerprint({entry.kernel, entry.implementation, fingerprint(entry.defines), fingerprint(entry.key),
                      by_device ? entry.device : entry.arch, by_identity ? entry.identity : ""});
}

/// For each entry of `after`, its partner in `before`, or null. The closest pairs are made first, so that a
/// table with several devices or sets of options is not matched crosswise.
std::vector<const wt::TableEntry*> find_partners(Entries before, Entries after, std::vector<bool>& taken) {
  std::vector<const wt::TableEntry*> partners(after.size());
  for (const bool by_device : {true, false}) {
    for (const bool by_identity : {true, false}) {
      std::unordered_map<std::string, std::vector<std::size_t>> waiting;
      for (std::size_t index = before.size(); index-- > 0;) {
        if (!taken[index]) waiting[problem_of(before[index], by_device, by_identity)].push_back(index);
      }
      for (std::size_t index = 0; index < after.size(); ++index) {
        if (partners[index] != nullptr) continue;
        const auto found = waiting.find(problem_of(after[index], by_device, by_identity));
        if (found == waiting.end() || found->second.empty()) continue;
        partners[index] = &before[found->second.back()];
        taken[found->second.back()] = true;
        found->second.pop_back();
      }
    }
  }
  return partners;
}

/// What the spread of the winner's time, at the same power, makes of its cost.
double noise_of(const wt::TableEntry& entry, const wt::Objective& objective) {
  if (objective.is_time() || entry.time_us <= 0) return entry.spread_us;
  const double factor = 1 + (entry.spread_us / entry.time_us);
  return std::fabs(objective.cost(factor * entry.time_us, factor * entry.energy_uj) - objective.cost(entry));
}

Change change_between(const wt::TableEntry& before, const wt::TableEntry& after, double threshold) {
  const bool same_objective = wt::Objective::of(before).text() == wt::Objective::of(after).text();
  const wt::Objective objective = same_objective ? wt::Objective::of(after) : wt::Objective();
  const double was = objective.cost(before);
  const double is = objective.cost(after);
  const std::optional<double> ratio = ratio_of(is, was);
  const double margin =
      std::max(threshold * was,
               deviations_of_noise * std::hypot(noise_of(before, objective), noise_of(after, objective)));
  const bool same_winner = before.config == after.config;
  return {.before = &before,
          .after = &after,
          .objective = objective,
          .ratio = ratio,
          .slower = ratio && is - was > margin,
          .faster = ratio && was - is > margin,
          .winner_changed = !same_winner,
          .source_changed = same_winner && before.code != after.code,
          .options_changed = before.identity != after.identity || !same_objective,
          .objective_changed = !same_objective};
}

}  // namespace

std::size_t Comparison::count(bool Change::* kind) const { return std::ranges::count(changes, true, kind); }

Comparison compare_entries(Entries before, Entries after, double threshold) {
  std::vector<bool> taken(before.size());
  const std::vector<const wt::TableEntry*> partners = find_partners(before, after, taken);
  Comparison result;
  std::set<std::string> warnings;
  double log_sum = 0;
  std::size_t timed = 0;
  std::size_t contended = 0;
  for (std::size_t index = 0; index < after.size(); ++index) {
    const wt::TableEntry& entry = after[index];
    const wt::TableEntry* partner = partners[index];
    if (partner == nullptr) {
      result.added.push_back(&entry);
      continue;
    }
    if (partner->device != entry.device) {
      warnings.insert(fmt::format("compared {} with {}, another device of the same architecture, {}",
                                  partner->device, entry.device, entry.arch));
    }
    if (partner->contended || entry.contended) ++contended;
    const Change change = change_between(*partner, entry, threshold);
    if (change.ratio) {
      log_sum += std::log(*change.ratio);
      ++timed;
      result.has_other_objective |= !change.objective.is_time();
    }
    if (change.slower || change.faster || change.winner_changed || change.source_changed ||
        change.options_changed) {
      result.changes.push_back(change);
    } else {
      ++result.unchanged;
    }
  }
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (!taken[index]) result.removed.push_back(&before[index]);
  }
  if (timed != 0) result.mean_ratio = std::exp(log_sum / static_cast<double>(timed));
  if (contended != 0) {
    warnings.insert(fmt::format("the GPU was contended for {}, so those times are not final",
                                counted(contended, "compared entry", "compared entries")));
  }
  // Otherwise a build would pass in silence on the wrong pair of files.
  if (result.added.size() == after.size()) warnings.insert("the tables have no entry in common");
  result.warnings.assign(warnings.begin(), warnings.end());
  return result;
}

}  // namespace cli

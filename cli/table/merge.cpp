#include "table/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "commands.hpp"
#include "files.hpp"
#include "printing.hpp"
#include "table/documents.hpp"
#include "table/entries.hpp"
#include "table/terminal.hpp"
#include "table_commands.hpp"

namespace cli {
namespace {

namespace wt = warptune;

bool is_better(const wt::TableEntry& entry, const wt::TableEntry& rival) {
  const wt::Objective objective = wt::Objective::of(entry);
  const auto merit = [&](const wt::TableEntry& each) {
    // A cost of zero is no measurement, so it is not the least.
    return std::tuple(!each.estimated, !each.made_up_indices, !each.contended, each.checked,
                      each.candidates.size(), objective.cost(each) > 0, -objective.cost(each),
                      -each.spread_us);
  };
  if (merit(entry) != merit(rival)) return merit(entry) > merit(rival);
  // Any order will do, so long as it is not that of the inputs.
  return wt::Table(std::vector{entry}).to_json() < wt::Table(std::vector{rival}).to_json();
}

/// Of two stretches that overlap, the later in this order keeps the shapes that they share. The narrower is
/// the better informed.
auto precedence(const wt::TableEntry& entry) {
  double shapes = 1;
  for (const wt::Range& range : wt::ranges_of(entry.key))
    shapes *= static_cast<double>(range.last - range.first + 1);
  return std::tuple(!entry.contended, entry.checked, !entry.probes.empty(), -shapes, fingerprint(entry.key));
}

/// What the inputs so far say of one kernel, device and key.
struct Slot {
  struct Sighting {
    std::string code;
    const std::string* path;
  };

  wt::TableEntry best;
  /// Of each winner, and not only the best, so that a third input cannot hide a change between two others.
  std::unordered_map<std::string, Sighting> codes;
};

void offer(Slot& slot, wt::TableEntry entry, const std::string& path, std::vector<std::string>& warnings) {
  const std::string winner = fingerprint(entry.config);
  if (const auto seen = slot.codes.find(winner);
      seen != slot.codes.end() && seen->second.code != entry.code) {
    warnings.push_back(
        fmt::format("{}, {}: the winner's code differs between {} and {}, so the source has "
                    "changed; the later input wins",
                    subject_text(entry), key_text(entry.key), *seen->second.path, path));
    slot.codes.clear();
  }
  const std::string objective = wt::Objective::of(entry).text();
  if (const std::string earlier = wt::Objective::of(slot.best).text();
      !slot.codes.empty() && earlier != objective) {
    warnings.push_back(fmt::format(R"({}, {}: it was tuned by "{}", and in {} by "{}"; the later input wins)",
                                   subject_text(entry), key_text(entry.key), earlier, path, objective));
    slot.codes.clear();
  }
  const bool is_first = slot.codes.empty();
  slot.codes.insert_or_assign(winner, Slot::Sighting{entry.code, &path});
  if (is_first || is_better(entry, slot.best)) slot.best = std::move(entry);
}

}  // namespace

Merged merge_tables(const std::vector<std::string>& paths) {
  if (paths.empty()) throw UsageError("name at least one table");
  Merged merged;
  std::vector<Slot> slots;
  std::unordered_multimap<std::string, std::size_t> places;
  for (const std::string& path : paths) {
    const wt::Table table = load_table(path);
    for (const wt::TableEntry& entry : table.entries()) {
      std::string name = fingerprint({entry.kernel, entry.implementation, entry.identity, entry.device,
                                      entry.arch, entry.key.to_string()});
      const auto [first, end] = places.equal_range(name);
      auto place = std::find_if(
          first, end, [&](const auto& each) { return has_same_device(slots[each.second].best, entry); });
      if (place == end) {
        place = places.emplace(std::move(name), slots.size());
        slots.emplace_back();
      } else {
        ++merged.dropped;
      }
      offer(slots[place->second], entry, path, merged.warnings);
    }
  }
  std::vector<wt::TableEntry> entries;
  entries.reserve(slots.size());
  for (Slot& slot : slots) entries.push_back(std::move(slot.best));
  std::ranges::sort(std::ranges::stable_partition(
                        entries, [](const wt::TableEntry& each) { return wt::ranges_of(each.key).empty(); }),
                    {}, precedence);
  merged.table = wt::Table(std::move(entries));
  for (std::string& warning : find_mixed_sources(merged.table.entries()))
    merged.warnings.push_back(std::move(warning));
  return merged;
}

void MergeCommand::run() const {
  if (output.empty()) throw UsageError("table merge needs -o, the table to write");
  if (output.ends_with(".wtb")) {
    throw UsageError("table merge writes a table, not a bundle; give -o a name such as table.json");
  }
  check_writable(output);
  const Merged merged = merge_tables(inputs);
  print_warnings(merged.warnings);
  write_output(output, merged.table.to_json());
  print(stdout, json ? merged_document(output, merged)
                     : fmt::format("{}: {} from {}; {} dropped\n", printable(output),
                                   counted(merged.table.entries().size(), "entry", "entries"),
                                   counted(inputs.size(), "table"), counted(merged.dropped, "duplicate")));
}

}  // namespace cli

#include "store/overlaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// Each is compared with all the others.
constexpr std::size_t most_stretches = 10'000;

/// What is left of an entry.
struct Piece {
  const TableEntry* entry;
  std::vector<Range> ranges;
};

/// Equal for the stretches that differ only in their bounds, or in their part of a GPU.
std::string range_identity(const TableEntry& entry, const std::vector<Range>& ranges) {
  std::map<std::string, Value> parts(entry.key.begin(), entry.key.end());
  for (const Range& range : ranges) parts[range.name] = "..";
  std::string text = fmt::format("{}\n{}\n{}\n{}\n{}", entry.kernel, entry.implementation, entry.identity,
                                 entry.device, entry.arch);
  for (const auto& [name, value] : parts) text += "\n" + name + "=" + value.to_string();
  return text;
}

/// Adds the boxes that make up `piece` outside `hole`.
void add_remains(Piece piece, const std::vector<Range>& hole, std::vector<Piece>& pieces) {
  for (std::size_t axis = 0; axis < hole.size(); ++axis) {
    Range& range = piece.ranges[axis];
    if (range.first < hole[axis].first) {
      pieces.emplace_back(piece).ranges[axis].last = hole[axis].first - 1;
      range.first = hole[axis].first;
    }
    if (range.last > hole[axis].last) {
      pieces.emplace_back(piece).ranges[axis].first = hole[axis].last + 1;
      range.last = hole[axis].last;
    }
  }
}

void lay_over(Piece later, std::vector<Piece>& pieces) {
  const auto meets = [](const Range& one, const Range& other) {
    return one.first <= other.last && other.first <= one.last;
  };
  std::vector<Piece> remains;
  std::erase_if(pieces, [&](const Piece& piece) {
    if (!has_same_device(*piece.entry, *later.entry) ||
        !std::ranges::equal(piece.ranges, later.ranges, meets))
      return false;
    add_remains(piece, later.ranges, remains);
    return true;
  });
  std::ranges::move(remains, std::back_inserter(pieces));
  pieces.push_back(std::move(later));
  if (pieces.size() > most_stretches)
    throw FileError(fmt::format("a range has over {} stretches, which is the limit", most_stretches));
}

TableEntry cut_to(TableEntry entry, const std::vector<Range>& ranges) {
  for (const Range& range : ranges) {
    entry.key.set(range.name, range.text());
    std::erase_if(entry.probes, [&](const Probe& probe) {
      const Value* value = probe.key.find(range.name);
      return value == nullptr || !value->is_integer() || !range.contains(*value);
    });
  }
  return entry;
}

}  // namespace

bool is_stretch(const TableEntry& entry) { return !ranges_of(entry.key).empty(); }

void remove_overlaps(std::vector<TableEntry>& entries) {
  std::map<std::string, std::vector<Piece>> by_range;
  for (const TableEntry& entry : entries) {
    const std::vector<Range> ranges = ranges_of(entry.key);
    if (!ranges.empty()) lay_over({&entry, ranges}, by_range[range_identity(entry, ranges)]);
  }
  if (by_range.empty()) return;
  std::vector<TableEntry> stretches;
  for (const auto& item : by_range) {
    for (const Piece& piece : item.second) stretches.push_back(cut_to(*piece.entry, piece.ranges));
  }
  std::erase_if(entries, is_stretch);
  std::ranges::move(stretches, std::back_inserter(entries));
}

}  // namespace warptune

#include "search/omissions.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warptune {
namespace {

const Unwritten* unwritten_in(const Coverage& coverage, std::size_t output) {
  if (output >= coverage.size()) return nullptr;
  const std::optional<Unwritten>& unwritten = coverage[output];
  return unwritten ? &*unwritten : nullptr;
}

/// The count of the candidate in the middle, or of the lower of two.
std::uint64_t median_of(std::vector<std::pair<std::uint64_t, std::size_t>> weighted) {
  std::ranges::sort(weighted);
  std::size_t total = 0;
  for (const auto& each : weighted) total += each.second;
  std::size_t below = 0;
  return std::ranges::find_if(weighted, [&](const auto& each) { return 2 * (below += each.second) >= total; })
      ->first;
}

}  // namespace

std::vector<std::string> find_omissions(std::span<const Vote> votes, const Coverage& reference,
                                        bool has_reference) {
  std::vector<std::string> omissions(votes.size());
  for (std::size_t output = 0; output < votes.front().coverage.size(); ++output) {
    if (std::ranges::any_of(votes,
                            [&](const Vote& vote) { return unwritten_in(vote.coverage, output) == nullptr; }))
      continue;
    const Unwritten* of_reference = unwritten_in(reference, output);
    for (const auto kind : {&Unwritten::values, &Unwritten::zeros}) {
      std::vector<std::pair<std::uint64_t, std::size_t>> counts;
      for (std::size_t index = 0; index < votes.size(); ++index) {
        if (omissions[index].empty())
          counts.emplace_back(unwritten_in(votes[index].coverage, output)->*kind, votes[index].weight);
      }
      // One that writes zeros where the others write nothing may be the wrong one, so the majority decides.
      std::uint64_t allowed =
          kind == &Unwritten::zeros && !has_reference ? median_of(counts) : std::ranges::min(counts).first;
      if (of_reference != nullptr) allowed = std::max(allowed, of_reference->*kind);
      for (std::size_t index = 0; index < votes.size(); ++index) {
        const Unwritten& own = *unwritten_in(votes[index].coverage, output);
        if (!omissions[index].empty() || own.*kind <= allowed) continue;
        omissions[index] = fmt::format(
            "it does not write {} values of {} that other configurations do, and agrees only because they "
            "were there already",
            own.*kind - allowed, own.output);
      }
    }
  }
  return omissions;
}

std::optional<Unwritten> omitted_beside(const Coverage& candidate, const Coverage& reference) {
  for (std::size_t output = 0; output < candidate.size(); ++output) {
    const Unwritten* own = unwritten_in(candidate, output);
    const Unwritten* allowed = unwritten_in(reference, output);
    if (own == nullptr || allowed == nullptr) continue;
    Unwritten omitted{.output = own->output,
                      .values = own->values - std::min(own->values, allowed->values),
                      .zeros = own->zeros - std::min(own->zeros, allowed->zeros)};
    if (omitted.values + omitted.zeros != 0) return omitted;
  }
  return std::nullopt;
}

}  // namespace warptune

#include "search/consensus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace warptune {
namespace {

std::string difference(const Vote& vote, std::size_t group) {
  return group < vote.membership.differences.size() ? vote.membership.differences[group] : "";
}

}  // namespace

Consensus::Consensus(std::span<const Vote> votes) {
  std::map<std::size_t, std::size_t> support;
  for (const Vote& vote : votes) {
    support[vote.membership.group] += vote.weight;
    total_ += vote.weight;
  }
  first_member_ =
      &*std::ranges::max_element(votes, {}, [&](const Vote& vote) { return support[vote.membership.group]; });
  support_ = support[first_member_->membership.group];
}

std::string Consensus::explain(const Vote& vote) const {
  // Each was compared only with the groups that were there before its own.
  std::string evidence = difference(vote, first_member_->membership.group);
  if (evidence.empty()) evidence = difference(*first_member_, vote.membership.group);
  return fmt::format("its outputs differ from those of {} of {} configurations, such as {{{}}}{}{}", support_,
                     total_, first_member_->config.to_string(), evidence.empty() ? "" : ": ", evidence);
}

}  // namespace warptune

// A candidate that leaves part of an output unwritten agrees with the expected values if the output held them
// already. Padding is unwritten too, so what is an omission shows only beside the reference and the others.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/consensus.hpp"

namespace warptune {

/// For each vote, what it omits that another candidate writes, or nothing. At least one omits nothing. The
/// votes agree on the values. `reference` is empty if the reference's own coverage is not known.
std::vector<std::string> find_omissions(std::span<const Vote> votes, const Coverage& reference,
                                        bool has_reference);

/// What a candidate leaves unwritten beyond what the reference does, in the first output that has any.
std::optional<Unwritten> omitted_beside(const Coverage& candidate, const Coverage& reference);

}  // namespace warptune

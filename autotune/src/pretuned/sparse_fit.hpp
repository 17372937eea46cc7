#pragma once

#include <cstddef>
#include <vector>

namespace warptune {

struct FittedTerm {
  std::size_t index;
  double weight;
};

/// Least squares: up to `most` of the columns, with positive weights, whose sum is nearest to all ones.
/// Positive weights keep a cost model sane far from its data.
std::vector<FittedTerm> fit_to_ones(std::vector<std::vector<double>> columns, std::size_t most);

}  // namespace warptune

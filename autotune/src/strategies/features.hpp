#pragma once

#include <vector>
#include <warptune/strategy.hpp>

namespace warptune {

/// One way in which two values of a dimension can be alike.
struct Feature {
  std::size_t dimension;
  /// One for each value of the dimension. Levels that are 1 or more apart are just different, so whole
  /// numbers act as a one-hot code.
  std::vector<float> levels;
  /// What the feature adds to a squared distance, until results say otherwise.
  double usual_weight;
};

/// For each dimension that has a choice: which value it is, its rank by size, and whether it is a power of
/// two.
std::vector<Feature> features_of(const std::vector<Space::Axis>& dimensions);

/// How many of a point's values are integers but not powers of two. A choice between two values is a switch,
/// not a size.
std::size_t odd_sizes(const std::vector<Space::Axis>& dimensions, const Point& point);

}  // namespace warptune

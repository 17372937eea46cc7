#pragma once

#include <optional>
#include <set>
#include <vector>
#include <warptune/strategy.hpp>

namespace warptune {

/// Goes through a space in order, listing only about as much of it as has been asked for.
class Listing {
 public:
  explicit Listing(const SearchProblem& problem) : problem_(&problem) {}

  /// The next point that is not among `taken`, or none at the end of the space.
  std::optional<Point> next(const std::set<Point>& taken);

 private:
  const SearchProblem* problem_;
  std::vector<Point> points_;
  std::size_t position_ = 0;
  bool complete_ = false;
};

}  // namespace warptune

#pragma once

#include <optional>
#include <random>
#include <set>
#include <vector>
#include <warptune/strategy.hpp>

#include "strategies/listing.hpp"

namespace warptune {

/// The size of a space before its constraints. It may not fit an integer.
double combinations(const SearchProblem& problem);

/// Random valid points of a space of any size. The same seed gives the same points on every platform.
class PointSource {
 public:
  explicit PointSource(const SearchProblem& problem);

  /// Every valid point, shuffled. Empty if there are too many to list.
  [[nodiscard]] const std::vector<Point>& whole_space() const { return whole_space_; }
  /// Adds points that are not among `taken` to both, until `batch` has `count` or the space is used up.
  void fill(std::vector<Point>& batch, std::size_t count, std::set<Point>& taken);
  /// Any point, perhaps one that was given before.
  Point sample();
  /// `origin` with up to three dimensions changed, unless that breaks a constraint.
  std::optional<Point> mutate(const Point& origin);

 private:
  /// The standard distributions differ between libraries, so only the generator's raw output is used.
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::optional<Point> guess();
  std::optional<Point> draw(const std::set<Point>& taken);

  const SearchProblem* problem_;
  std::mt19937_64 random_;
  std::vector<std::size_t> free_dimensions_;
  std::vector<Point> whole_space_;
  std::size_t drawn_ = 0;
  /// Where few guesses are valid, these wander through the valid points by mutation.
  std::vector<Point> walkers_;
  Listing last_resort_;
};

}  // namespace warptune

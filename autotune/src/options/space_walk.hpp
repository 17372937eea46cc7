#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "options/valid_space.hpp"

namespace warptune {

/// Finds a space's first valid points, in bounded time. It tests a constraint as soon as its names have
/// values. When no value of a dimension will do, it goes straight back to the last dimension that was to
/// blame, which is known as conflict-directed backjumping.
class ValidSpace::Walk {
 public:
  Walk(const ValidSpace& owner, std::span<const Rule> rules, std::size_t limit);

  /// Adds valid points that are drawn at random, the same ones every time.
  void add_samples();

  std::vector<Point> found;
  /// It ran out of steps, so the space may have points that it did not find.
  bool gave_up = false;

 private:
  /// A bit for each dimension. The last stands for all later ones too.
  using Dimensions = std::bitset<64>;
  struct Test {
    const Rule* rule;
    Dimensions reads;
  };
  struct Dimension {
    std::size_t values;
    /// Its tuned names.
    std::size_t first_name;
    std::size_t last_name;
    /// Those that can be decided once it has a value.
    std::vector<Test> tests{};
  };

  static std::size_t bit_of(std::size_t dimension) { return std::min(dimension, Dimensions().size() - 1); }
  void assign(std::size_t dimension, std::uint32_t index);
  /// Null if all pass.
  const Test* first_failure(const std::vector<Test>& tests);
  void spend(std::size_t steps);
  /// Returns the dimensions whose values are to blame for its finding nothing, or all if it found a point.
  Dimensions extend(std::size_t dimension);

  const ValidSpace& owner_;
  std::size_t limit_;
  std::vector<Dimension> dimensions_;
  std::size_t steps_ = 0;
  Point point_;
  std::vector<Scalar> tuned_;
};

}  // namespace warptune

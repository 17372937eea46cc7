#pragma once

#include <deque>
#include <vector>
#include <warptune/strategy.hpp>

#include "strategies/features.hpp"
#include "strategies/gaussian_process.hpp"
#include "strategies/source_model.hpp"

namespace warptune {

/// What a problem's sources tell its search: where to start, what to expect, and which features matter.
class Transfer {
 public:
  explicit Transfer(const SearchProblem& problem);

  /// Whether no source can inform the model.
  [[nodiscard]] bool empty() const { return models_.empty(); }
  /// Each usual weight is the geometric mean of those learnt on the sources, if there are any.
  [[nodiscard]] std::vector<Feature> features() const;
  /// One for each source. They refer to this object.
  [[nodiscard]] std::vector<Trend> trends() const;
  /// Valid points that were among the fastest of some source.
  [[nodiscard]] const std::vector<Point>& leaders() const { return leaders_; }
  /// Adds the point that the sources like best together and the winner of each, while `starts` has fewer than
  /// `most`. Their runners-up follow while it has fewer than `least`.
  void add_starts(std::vector<Point>& starts, std::size_t least, std::size_t most) const;

 private:
  [[nodiscard]] const Point& best_on_average() const;

  const SearchProblem* problem_;
  /// A deque, since a model cannot be moved.
  std::deque<SourceModel> models_;
  std::vector<Point> leaders_;
  /// All that is kept of a source whose results look like noise.
  std::vector<Point> lone_winners_;
};

}  // namespace warptune

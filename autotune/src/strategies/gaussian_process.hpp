#pragma once

#include <memory>
#include <span>
#include <vector>
#include <warptune/strategy.hpp>

#include "strategies/features.hpp"

namespace warptune {

/// Predicts the scores of a set of candidates from those of a few samples, with a Matern 5/2 kernel.
/// Variances depend only on where the samples lie, so a sample can be added before its score is known.
class GaussianProcess {
 public:
  explicit GaussianProcess(std::vector<Feature> features);
  ~GaussianProcess();

  /// Finds how much each feature matters. `reset` must follow.
  void learn_weights(std::span<const Point> points, std::span<const double> scores);
  /// Starts again from `samples`, with room for `capacity` of them in all.
  void reset(std::span<const Point> candidates, std::span<const Point> samples, std::size_t capacity);
  /// Costs one pass over candidates times samples.
  void add_sample(const Point& point);

  struct Prediction {
    /// One for each candidate.
    std::vector<float> means;
    /// The variance of scores about which nothing is known.
    float scale;
  };
  /// `scores` has one for each sample, in the order added.
  [[nodiscard]] Prediction predict(std::span<const double> scores) const;
  /// For each candidate, as a share of a prediction's scale.
  [[nodiscard]] std::span<const float> variances() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warptune

#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>
#include <warptune/strategy.hpp>

#include "strategies/features.hpp"

namespace warptune {

/// A guess at the score of each of some points, made before any is measured.
using Trend = std::function<std::vector<float>(std::span<const Point>)>;

/// Predicts the scores of a set of candidates from those of a few samples, with a Matern 5/2 kernel.
/// Variances depend only on where the samples lie, so a sample can be added before its score is known.
///
/// The prior mean is the average of the trends. Each trend is also a linear term of the covariance, so the
/// samples decide its coefficient, which may fall to zero or below.
class GaussianProcess {
 public:
  explicit GaussianProcess(std::vector<Feature> features, std::vector<Trend> trends = {});
  ~GaussianProcess();

  /// Finds how much each feature matters. `reset` must follow.
  void learn_weights(std::span<const Point> points, std::span<const double> scores);
  /// What the feature adds to a squared distance, as last learnt.
  [[nodiscard]] double weight(std::size_t feature) const;
  /// `reset` must follow.
  void set_candidates(std::span<const Point> candidates);
  /// Starts again from `samples`, with room for `capacity` of them in all.
  void reset(std::span<const Point> samples, std::size_t capacity);
  /// Costs one pass over candidates times samples.
  void add_sample(const Point& point);

  struct Prediction {
    /// One for each candidate.
    std::vector<float> means;
    /// The variance of scores about which nothing is known.
    float scale;
    /// The sum of the trends' coefficients, which is 1 until the samples say otherwise.
    double trend_coefficient;
  };
  /// `scores` has one for each sample, in the order added.
  [[nodiscard]] Prediction predict(std::span<const double> scores) const;
  /// The means alone, of any points. Costs one pass over points times samples.
  [[nodiscard]] std::vector<float> means_at(std::span<const Point> points,
                                            std::span<const double> scores) const;
  /// Whether each sample's score is predicted better from the other samples than by their plain average.
  [[nodiscard]] bool beats_average(std::span<const double> scores) const;
  /// For each candidate, as a share of a prediction's scale.
  [[nodiscard]] std::span<const float> variances() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warptune

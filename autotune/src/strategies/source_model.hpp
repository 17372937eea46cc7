#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>
#include <warptune/strategy.hpp>

#include "strategies/gaussian_process.hpp"

namespace warptune {

/// What was measured on one other shape or device, extended to the points that were not.
class SourceModel {
 public:
  /// `times_us` must not be empty.
  SourceModel(const SearchProblem& problem, const std::map<Point, std::optional<double>>& times_us);

  /// On the scale of `normal_scores`.
  [[nodiscard]] std::vector<float> scores_at(std::span<const Point> points) const;
  /// The points that were fastest there, in order, among those that are valid here.
  [[nodiscard]] const std::vector<Point>& leaders() const { return leaders_; }
  /// Whether the results fail to predict one another, as when a launch's overhead drowned the kernel.
  [[nodiscard]] bool is_noise() const { return !process_.beats_average(sample_scores_); }
  /// How much a feature mattered there.
  [[nodiscard]] double weight(std::size_t feature) const { return process_.weight(feature); }

 private:
  [[nodiscard]] std::vector<double> measured_scores_of(const std::vector<Point>& points) const;

  std::map<Point, double> measured_scores_;
  std::vector<Point> leaders_;
  GaussianProcess process_;
  std::vector<double> sample_scores_;
};

}  // namespace warptune

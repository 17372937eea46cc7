#pragma once

#include <span>
#include <vector>

namespace warptune {

/// One candidate's times, in microseconds. Its estimates ignore outliers, such as a throttled sample.
class Samples {
 public:
  void add(std::span<const double> times);
  [[nodiscard]] std::size_t size() const { return sorted_.size(); }

  /// The mean of the middle half, which unlike the median is finer than the timer's ticks.
  [[nodiscard]] double estimate() const;
  [[nodiscard]] double fastest() const { return sorted_.front(); }
  /// The standard deviation, from the distance between the quartiles.
  [[nodiscard]] double spread() const;
  /// The standard error of `estimate`.
  [[nodiscard]] double error() const;

 private:
  std::vector<double> sorted_;
};

}  // namespace warptune

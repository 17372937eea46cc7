#include "search/samples.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warptune {

void Samples::add(std::span<const double> times) {
  sorted_.insert(sorted_.end(), times.begin(), times.end());
  std::ranges::sort(sorted_);
}

double Samples::estimate() const {
  const std::size_t trimmed = (size() + 1) / 4;
  const auto middle = std::span(sorted_).subspan(trimmed, size() - (2 * trimmed));
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

double Samples::spread() const {
  constexpr double quartiles_in_deviations = 1.349;
  return (sorted_[size() - 1 - (size() / 4)] - sorted_[size() / 4]) / quartiles_in_deviations;
}

double Samples::error() const {
  // A GPU's timer ticks every 32 ns, so equal samples do not mean a known time.
  constexpr double tick_us = 0.032;
  constexpr double cost_of_trimming = 1.1;
  return cost_of_trimming * std::max(spread(), tick_us) / std::sqrt(static_cast<double>(size()));
}

}  // namespace warptune

#include "pretuned/cost_model.hpp"

#include <algorithm>
#include <array>

namespace warptune {
namespace {

constexpr std::size_t most_terms = 10;
/// A first call waits for the fit, and more would not improve so few terms.
constexpr std::size_t most_fitted = 128;
constexpr std::size_t samples_for_each_term = 3;
constexpr std::size_t terms_for_each_size = 4;
constexpr double least_time_us = 1e-3;

double term_of(std::size_t index, std::span<const double> sizes, const Filling& filling) {
  const std::array<double, terms_for_each_size> factors{1, filling.rounds, filling.blocks,
                                                        filling.rounds * filling.blocks};
  return sizes[index / terms_for_each_size] * factors[index % terms_for_each_size];
}

}  // namespace

std::vector<double> CostModel::sizes_of(std::span<const Scalar> shape, double flops, double bytes) {
  std::vector<double> sizes{1};
  for (const Scalar& number : shape) sizes.push_back(std::max(number.to_value().as<double>(), 0.0));
  for (std::size_t one = 1; one <= shape.size(); ++one) {
    for (std::size_t other = 1; other < one; ++other) sizes.push_back(sizes[one] * sizes[other]);
  }
  sizes.insert(sizes.end(), {flops, bytes});
  return sizes;
}

CostModel::CostModel(std::span<const Sample> samples) {
  if (samples.empty()) return;
  const std::size_t count = std::min(samples.size(), most_fitted);
  std::vector<std::vector<double>> columns(terms_for_each_size * samples.front().sizes.size(),
                                           std::vector<double>(count));
  for (std::size_t row = 0; row < count; ++row) {
    const Sample& sample = samples[row * samples.size() / count];
    const double scale = 1 / sample.time_us;
    for (std::size_t index = 0; index < columns.size(); ++index)
      columns[index][row] = term_of(index, sample.sizes, sample.filling) * scale;
  }
  terms_ = fit_to_ones(std::move(columns),
                       std::clamp<std::size_t>(samples.size() / samples_for_each_term, 2, most_terms));
}

double CostModel::time_us(std::span<const double> sizes, const Filling& filling) const {
  double sum = 0;
  for (const FittedTerm& term : terms_) sum += term.weight * term_of(term.index, sizes, filling);
  return std::max(sum, least_time_us);
}

}  // namespace warptune

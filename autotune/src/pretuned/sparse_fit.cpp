#include "pretuned/sparse_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warptune {
namespace {

constexpr int sweeps_for_each_term = 60;
constexpr double least_slope = 1e-4;

double dot_of(const std::vector<double>& one, const std::vector<double>& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

}  // namespace

// Adds the column that lowers the error most steeply, and then refits those chosen by coordinate descent.
std::vector<FittedTerm> fit_to_ones(std::vector<std::vector<double>> columns, std::size_t most) {
  std::vector<double> scales;
  std::vector<double> sums;
  for (std::vector<double>& column : columns) {
    const double length = std::sqrt(dot_of(column, column));
    const double scale = scales.emplace_back(length > 0 && std::isfinite(length) ? 1 / length : 0);
    for (double& value : column) value = scale != 0 ? value * scale : 0;
    sums.push_back(std::reduce(column.begin(), column.end()));
  }
  std::vector<FittedTerm> terms;
  // Of each chosen column with every column.
  std::vector<std::vector<double>> products;
  const auto slope_of = [&](std::size_t index) {
    double slope = sums[index];
    for (std::size_t each = 0; each < terms.size(); ++each)
      slope -= terms[each].weight * products[each][index];
    return slope;
  };
  while (terms.size() < most) {
    std::vector<double> slopes(columns.size());
    for (std::size_t index = 0; index < columns.size(); ++index) slopes[index] = slope_of(index);
    for (const FittedTerm& term : terms) slopes[term.index] = 0;
    const std::size_t next = std::ranges::max_element(slopes) - slopes.begin();
    if (slopes[next] < least_slope) break;
    terms.push_back({.index = next, .weight = 0});
    std::vector<double>& own = products.emplace_back();
    for (const std::vector<double>& column : columns) own.push_back(dot_of(column, columns[next]));
    for (int sweep = 0; sweep < sweeps_for_each_term; ++sweep) {
      for (FittedTerm& term : terms) term.weight = std::max(term.weight + slope_of(term.index), 0.0);
    }
  }
  std::erase_if(terms, [](const FittedTerm& term) { return term.weight <= 0; });
  for (FittedTerm& term : terms) term.weight *= scales[term.index];
  return terms;
}

}  // namespace warptune

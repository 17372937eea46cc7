#include "strategies/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace warptune {
namespace {

constexpr double identity_weight = 0.8;
/// For a dimension that has no other feature.
constexpr double category_weight = 1;
constexpr double rank_weight = 2;
constexpr double power_of_two_weight = 1;

bool is_number(const Value& value) {
  return value.is_integer() || (value.is_real() && std::isfinite(value.as<double>()));
}

/// Zero, which switches a thing off, does not count as one.
bool is_odd_size(const Value& value) {
  return value.is_integer() && value.as<std::int64_t>() > 0 &&
         !std::has_single_bit(value.as<std::uint64_t>());
}

/// From 0 to 1. An axis starts with its default, so its own order says nothing of size.
std::vector<float> ranks(const std::vector<Value>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return values[index].as<double>(); });
  std::vector<float> levels(values.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    levels[order[rank]] = static_cast<float>(rank) / static_cast<float>(order.size() - 1);
  }
  return levels;
}

}  // namespace

std::vector<Feature> features_of(const std::vector<Space::Axis>& dimensions) {
  const auto choices = static_cast<double>(
      std::ranges::count_if(dimensions, [](const Space::Axis& axis) { return axis.values.size() > 1; }));
  std::vector<Feature> features;
  for (std::size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
    const std::vector<Value>& values = dimensions[dimension].values;
    if (values.size() < 2) continue;
    // Dividing keeps the distance between two random points the same, whatever the number of dimensions.
    const auto add = [&](std::vector<float> levels, double weight) {
      features.push_back({dimension, std::move(levels), weight / choices});
    };
    const bool ordered = values.size() > 2 && std::ranges::all_of(values, is_number);
    std::vector<float> levels(values.size());
    std::iota(levels.begin(), levels.end(), 0.0F);
    add(levels, ordered ? identity_weight : category_weight);
    if (!ordered) continue;
    add(ranks(values), rank_weight);
    std::ranges::transform(values, levels.begin(), is_odd_size);
    if (std::ranges::min(levels) != std::ranges::max(levels)) add(levels, power_of_two_weight);
  }
  return features;
}

std::size_t odd_sizes(const std::vector<Space::Axis>& dimensions, const Point& point) {
  std::size_t count = 0;
  for (std::size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
    const std::vector<Value>& values = dimensions[dimension].values;
    if (values.size() > 2 && is_odd_size(values[point[dimension]])) ++count;
  }
  return count;
}

}  // namespace warptune

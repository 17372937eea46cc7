#include "range/speed_model.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace warptune {
namespace {

/// In octaves: even the next shape differs as one this far away would by drift alone.
constexpr double least_remoteness = 0.05;
/// What an octave counts in which the number of blocks stays the same.
constexpr double weight_of_size = 0.3;
/// The error to allow for each octave from the nearest number of blocks that was timed. Blocks that are bound
/// by a shared bandwidth slow each other in proportion, and those that are bound by their own work not at
/// all.
constexpr double doubt_of_new_blocks = 0.3;
/// The variance of a pace over one octave, until the probes say more, and how many octaves of them that is
/// worth.
constexpr double usual_roughness = 0.08 * 0.08;
constexpr double weight_of_usual = 8;
/// Rounds matter less, or not at all, where bandwidth is the limit. Such a model must predict this much
/// better.
constexpr double margin_for_another_exponent = 0.8;
/// Only the errors of candidates within this factor of the winner matter.
constexpr double contending_factor = 1.5;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

SpeedModel::SpeedModel(std::span<const Config> configs, std::span<const PlacedProbe> probes)
    : paces_(configs.size()) {
  const auto index_of = [&](const Config& config) -> std::size_t {
    return std::ranges::find(configs, config) - configs.begin();
  };
  std::vector<Row> rows;
  // The searches come first, since they tie all configurations together.
  for (const bool searched : {true, false}) {
    for (const PlacedProbe& probe : probes) {
      if (probe.searched != searched) continue;
      Row& row = rows.emplace_back(Row{.place = Octaves(probe.spot)});
      for (const Measurement& each : probe.candidates) {
        row.timed.push_back(
            {.config = index_of(each.config),
             .log_time = std::log(std::max(each.time_us, 1e-3)),
             .log_rounds = each.rounds > 0 ? std::log(each.rounds) : 0,
             .position = {row.place, std::log2(std::max(probe.blocks[row.timed.size()], 1.0))}});
      }
      for (const Rejection& each : probe.rejected) row.failed.push_back(index_of(each.config));
    }
  }
  double best_exponent = 1;
  double to_beat = margin_for_another_exponent * fit(rows, 1);
  for (const double exponent : {0.5, 0.0}) {
    if (const double roughness = fit(rows, exponent); roughness < to_beat)
      std::tie(best_exponent, to_beat) = std::pair(exponent, roughness);
  }
  roughness_ = fit(rows, best_exponent);
}

double SpeedModel::fit(std::span<const Row> rows, double exponent) {
  exponent_ = exponent;
  levels_.clear();
  for (std::vector<Sample>& samples : paces_) samples.clear();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    const auto for_one_round = [&](const Timed& each) {
      return each.log_time - (exponent * each.log_rounds);
    };
    std::vector<double> levels;
    for (const Timed& each : row.timed) {
      if (const auto pace = interpolate(paces_[each.config], each.position))
        levels.push_back(for_one_round(each) - pace->mean);
    }
    const double level = levels.empty() ? for_one_round(row.timed.front()) : median_of(std::move(levels));
    levels_.push_back({.position = {row.place}, .probe = index, .value = level});
    for (const Timed& each : row.timed)
      paces_[each.config].push_back(
          {.position = each.position, .probe = index, .value = for_one_round(each) - level});
    for (const std::size_t config : row.failed)
      paces_[config].push_back({.position = {row.place}, .probe = index, .has_failed = true});
  }
  return find_roughness(rows);
}

double SpeedModel::find_roughness(std::span<const Row> rows) const {
  double sum = weight_of_usual * usual_roughness;
  double count = weight_of_usual;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    std::vector<double> errors;
    std::vector<double> remoteness;
    for (const Timed& each : row.timed) {
      if (each.log_time - row.timed.front().log_time > std::log(contending_factor)) continue;
      if (const auto pace = interpolate(paces_[each.config], each.position, index)) {
        errors.push_back(each.log_time - (exponent_ * each.log_rounds) - pace->mean);
        remoteness.push_back(pace->remoteness);
      }
    }
    if (errors.size() < 2) continue;
    // What all have in common is the level's error, which changes no winner.
    const double common = std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size());
    for (std::size_t each = 0; each < errors.size(); ++each) {
      sum += std::pow(errors[each] - common, 2);
      count += remoteness[each];
    }
  }
  return sum / count;
}

/// Weighs the nearest sample in each quadrant by its closeness, which along one axis is a straight line.
std::optional<SpeedModel::Interpolation> SpeedModel::interpolate(std::span<const Sample> samples,
                                                                 const Position& position,
                                                                 std::size_t without) {
  const Octaves& place = position.place;
  std::array<std::pair<const Sample*, double>, 4> nearest{};
  for (const Sample& sample : samples) {
    if (sample.probe == without) continue;
    const Octaves& other = sample.position.place;
    const double in_blocks = sample.has_failed ? 0 : std::abs(sample.position.blocks - position.blocks);
    const double distance = std::max((weight_of_size * other.distance_to(place)) + in_blocks, 1e-9);
    auto& [known, closeness] = nearest[(other.x > place.x ? 1 : 0) + (other.y > place.y ? 2 : 0)];
    if (1 / distance > closeness) std::tie(known, closeness) = std::pair(&sample, 1 / distance);
  }
  Interpolation result;
  double total = 0;
  double squares = 0;
  double gap = 1;
  for (const auto& [sample, closeness] : nearest) {
    if (sample == nullptr) continue;
    result.has_failure |= sample->has_failed;
    if (sample->has_failed) continue;
    gap = std::min(gap, std::abs(sample->position.blocks - position.blocks));
    total += closeness;
    result.mean += closeness * sample->value;
    squares += closeness * sample->value * sample->value;
  }
  if (total == 0) return std::nullopt;
  result.mean /= total;
  result.disagreement =
      std::max((squares / total) - (result.mean * result.mean), 0.0) + std::pow(doubt_of_new_blocks * gap, 2);
  result.remoteness = least_remoteness + (1 / total);
  return result;
}

double SpeedModel::level_at(const Octaves& place) const {
  return interpolate(levels_, {place}).value_or(Interpolation()).mean;
}

std::optional<SpeedModel::Estimate> SpeedModel::estimate(std::size_t config, const Octaves& place,
                                                         const Filling& filling, double level) const {
  const std::optional<Interpolation> pace = interpolate(paces_[config], {place, std::log2(filling.blocks)});
  if (!pace) return std::nullopt;
  return Estimate{.mean = level + (exponent_ * std::log(filling.rounds)) + pace->mean,
                  .deviation = std::sqrt((roughness_ * pace->remoteness) + pace->disagreement),
                  .is_suspect = pace->has_failure};
}

}  // namespace warptune

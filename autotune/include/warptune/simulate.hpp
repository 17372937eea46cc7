#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/strategy.hpp>

namespace warptune {

/// The configurations of a kernel with the times that they took, on which a search needs no device.
struct WARPTUNE_API RecordedSpace {
  std::string kernel;
  std::string device;
  std::vector<Space::Axis> dimensions;
  /// A point is valid if it is here. One without a time failed.
  std::map<Point, std::optional<double>> times_us;

  /// Reads a Kernel Tuner cache file, plain or compressed with gzip.
  static RecordedSpace load(const std::filesystem::path& path);
};

struct SimulationOptions {
  /// The most configurations that each search measures.
  std::size_t budget = 100;
  /// The number of searches. Their seeds count up from 0.
  std::size_t seeds = 30;
  StrategyFactory strategy = warptune::strategy("auto");
  /// The same kernel on other devices or shapes, the nearest first. Each search gets them as its `sources`,
  /// matched by parameter name and value.
  std::vector<RecordedSpace> from{};
};

struct SimulatedSearch {
  std::uint64_t seed = 0;
  /// Failures included.
  std::size_t measured = 0;
  std::size_t failed = 0;
  /// None if all failed.
  std::optional<double> best_time_us;
  /// The optimum's time over the best time found, or 0 if all failed.
  double fraction_of_optimum = 0;
  /// What the search itself took.
  double seconds = 0;
};

struct Simulation {
  double optimum_time_us = 0;
  /// The mean over the searches.
  double fraction_of_optimum = 0;
  std::vector<SimulatedSearch> searches;
};

/// Scores a strategy. As in real tuning, it learns a time only by spending budget on it.
WARPTUNE_API Simulation simulate(const RecordedSpace& space, const SimulationOptions& options = {});

}  // namespace warptune

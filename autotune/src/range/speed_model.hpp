#pragma once

#include <optional>
#include <span>
#include <vector>
#include <warptune/table.hpp>

#include "call/tiling.hpp"
#include "range/spot.hpp"

namespace warptune {

struct PlacedProbe : Probe {
  Spot spot;
  /// For each candidate.
  std::vector<double> blocks{};
};

/// Predicts each configuration's time anywhere in a range, from a few probes. A time is the product of a
/// level that all share, of a power of the configuration's rounds, and of its own pace. Level and pace are
/// interpolated between the nearest probes, so a prediction jumps where the rounds do.
class SpeedModel {
 public:
  /// In natural logarithms of microseconds.
  struct Estimate {
    double mean = 0;
    double deviation = 0;
    /// It failed at one of the nearest probes.
    bool is_suspect = false;
  };

  /// `configs` has all that the probes name.
  SpeedModel(std::span<const Config> configs, std::span<const PlacedProbe> probes);

  [[nodiscard]] double level_at(const Octaves& place) const;
  /// Empty if it was never timed.
  [[nodiscard]] std::optional<Estimate> estimate(std::size_t config, const Octaves& place,
                                                 const Filling& filling, double level) const;

 private:
  /// A pace changes most with the number of blocks, which share the device's bandwidth and power.
  struct Position {
    Octaves place;
    /// Their logarithm, in octaves too.
    double blocks = 0;
  };
  struct Sample {
    Position position;
    std::size_t probe;
    double value = 0;
    bool has_failed = false;
  };
  struct Interpolation {
    double mean = 0;
    /// The variance among the neighbours, and from their having other numbers of blocks.
    double disagreement = 0;
    /// The variance to expect, for each unit of roughness.
    double remoteness = 0;
    bool has_failure = false;
  };
  struct Timed {
    std::size_t config;
    double log_time;
    double log_rounds;
    Position position;
  };
  struct Row {
    Octaves place;
    std::vector<Timed> timed{};
    std::vector<std::size_t> failed{};
  };

  /// Leaves out the samples of the probe `without`.
  static std::optional<Interpolation> interpolate(std::span<const Sample> samples, const Position& position,
                                                  std::size_t without = SIZE_MAX);
  /// Returns how rough the paces are, by how well each probe is predicted from the others.
  double fit(std::span<const Row> rows, double exponent);
  [[nodiscard]] double find_roughness(std::span<const Row> rows) const;

  double exponent_ = 1;
  double roughness_ = 0;
  std::vector<Sample> levels_;
  /// For each configuration.
  std::vector<std::vector<Sample>> paces_;
};

}  // namespace warptune

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <warptune/assignment.hpp>

#include "options/valid_space.hpp"
#include "trial/footprint.hpp"
#include "trial/trial.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// One key to tune.
struct TuningJob {
  std::string kernel;
  Device device;
  const Options* options;
  /// Replaces that of the options.
  Search search;
  /// Says which part to try, or what the parts found.
  const Assignment* assignment;
  const ValidSpace* space;
  Variants* variants;
  /// Throws an ArgumentError or a LaunchError if the variant cannot serve the call.
  std::function<Trial(const std::shared_ptr<const Variant>&)> make_trial;
  Footprint footprint;
  /// The winners of nearby keys and other devices.
  std::vector<Config> starts;
  /// For the same key and code, but unfinished or for another space. Only what it lacks is measured, beside
  /// its winner.
  const Outcome* earlier = nullptr;
  std::function<void(const Progress&)> on_progress;
  /// Given what is known so far, now and then, so that tuning can resume after an interruption.
  std::function<void(const Outcome&)> on_checkpoint;
};

/// Fills in the winner, its check, the candidates, the rejections and `measured`. Throws if none works,
/// unless the job is only a part.
Result tune(const TuningJob& job);

/// Whether a tuning is sure to try every valid configuration.
bool tries_all(const Search& search, const ValidSpace& space);

}  // namespace warptune

#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>
#include <warptune/config.hpp>

namespace warptune {

/// What `Kernel::pretune` measures.
struct PretuneOptions {
  /// In order. With a limit in seconds, the first few should already be spread over all that matters.
  std::vector<Config> shapes{};
  /// No further shape is measured after this time, compiling included.
  double seconds = 0;
  /// Left out, the option `pretuned`.
  std::filesystem::path folder{};
};

struct PretuneResult {
  std::filesystem::path file;
  std::size_t shapes = 0;
  /// Those that won somewhere. The file keeps no others.
  std::size_t configs = 0;
  /// The later half of the shapes is predicted before it is measured. Of those predictions: their number,
  /// and the geometric mean and the least of the chosen configuration's speed over the best's.
  std::size_t predictions = 0;
  double mean_speed = 0;
  double worst_speed = 0;
};

/// What `Kernel::precompile` compiles.
struct PrecompileOptions {
  /// Above 0, only a few winners, such that no shape loses more than this share of its speed.
  double max_loss = 0;
  /// In place of the specialised values that were timed.
  Config specialised{};
};

}  // namespace warptune

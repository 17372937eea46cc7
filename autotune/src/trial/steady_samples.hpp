#pragma once

#include <vector>
#include <warptune/function_ref.hpp>

namespace warptune {

/// Takes batches until there are `count` times, and drops those after which `was_throttled`.
inline std::vector<double> steady_samples(std::size_t count, FunctionRef<std::vector<double>()> take_batch,
                                          FunctionRef<bool()> was_throttled) {
  // A kernel that always throttles the GPU has to be timed as it is.
  int drops_left = 2;
  std::vector<double> times;
  while (times.size() < count) {
    const std::vector<double> batch = take_batch();
    if (drops_left > 0 && was_throttled()) {
      --drops_left;
    } else {
      times.insert(times.end(), batch.begin(), batch.end());
    }
  }
  return times;
}

}  // namespace warptune

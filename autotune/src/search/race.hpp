#pragma once

#include <optional>
#include <span>
#include <vector>
#include <warptune/function_ref.hpp>

#include "search/samples.hpp"

namespace warptune {

/// Gives `count` more times of the candidate at `index`.
using Sampler = FunctionRef<std::vector<double>(std::size_t index, std::size_t count)>;

/// How many samples make a batch, for a candidate that takes about this long.
std::size_t batch_size(double microseconds, std::size_t most);

/// Times the candidates that could still win again, in turn, until one has or they cannot be told apart.
/// Replaces their samples, and returns the winner's index, or nothing if a candidate gave no times.
std::optional<std::size_t> race(std::span<Samples> candidates, Sampler sample);

}  // namespace warptune

#pragma once

// One key's search, divided among devices.

#include <span>
#include <utility>
#include <vector>
#include <warptune/objective.hpp>
#include <warptune/strategy.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// Narrows the problem to one of several parts, which share no point. False if that has none.
bool keep_part(SearchProblem& problem, std::size_t part, std::size_t parts);

/// What the parts found, sorted for the comparison on one device.
struct Finalists {
  Finalists(std::span<const Outcome> findings, const Config& default_config, const Objective& objective);

  /// Each part's winner votes for the candidates that agreed with it and are not here.
  std::vector<std::pair<Config, std::size_t>> weighted;
  std::vector<Measurement> others;
  std::vector<Rejection> rejected;
  /// A part rejected outputs without having a majority.
  bool are_disputed = false;
};

}  // namespace warptune

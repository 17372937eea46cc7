#pragma once

#include <unordered_map>

#include "call/recipe.hpp"
#include "options/valid_space.hpp"

namespace warptune {

/// A grid callback's answers, for use after its call has returned.
struct KeptGrids {
  /// By completed configuration.
  std::unordered_map<Config, Launch, ConfigHash> answers;

  /// Throws a LaunchError for a configuration that the callback was not asked about.
  Launch operator()(const Config& values) const;
  /// None if there was no callback.
  [[nodiscard]] GridRef ref() const { return answers.empty() ? GridRef() : GridRef(*this); }
};

/// Asks about every configuration. If there are too many, throws an error that says that `keeper` cannot.
KeptGrids ask_grids(const GridRef& grid, const ValidSpace& space, const Recipe::Context& context,
                    const char* keeper);

}  // namespace warptune

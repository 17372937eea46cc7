#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "call/recipe.hpp"
#include "call/variable_settings.hpp"

namespace warptune {

/// One candidate's launches for one call, as plain data. Its pointers are the caller's, and a LocalRunner
/// redirects them to its copies.
struct Trial {
  struct MapPatch {
    std::size_t offset;
    cuda::TensorMapShape shape;
  };
  struct Step {
    std::shared_ptr<const Binary> binary;
    Launch launch;
    Grid block;
    std::string packed;
    /// Where pointers lie in `packed`, also those inside structs.
    std::vector<std::size_t> pointers;
    std::vector<MapPatch> maps;
    std::vector<VariableWrite> variables;
  };
  struct Scratch {
    /// Stands for the workspace in the steps, and is no real address.
    std::uintptr_t placeholder;
    std::size_t bytes;
    bool zeroed;
  };

  Config config;
  /// Without the stages whose condition is false or whose grid is empty.
  std::vector<Step> steps;
  std::vector<Scratch> workspaces;
};

/// Runs the call's grid callback, and checks its arguments. `variables` has a list for each stage.
Trial make_trial(const Recipe& recipe, const Call& call, std::vector<std::vector<VariableWrite>> variables);

/// Whether its code stores to a surface, which tuning cannot copy. A ready-made cubin does not tell.
bool writes_surfaces(const Variant& variant);

}  // namespace warptune

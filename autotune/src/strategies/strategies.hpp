#pragma once

#include <memory>
#include <warptune/strategy.hpp>

namespace warptune {

/// Every point, in the order of the space.
std::unique_ptr<Strategy> exhaustive_search(const SearchProblem& problem);
/// Points drawn without replacement. The baseline for the others.
std::unique_ptr<Strategy> random_search(const SearchProblem& problem);
/// The points that a model of the results so far expects most of.
std::unique_ptr<Strategy> model_search(const SearchProblem& problem);

}  // namespace warptune

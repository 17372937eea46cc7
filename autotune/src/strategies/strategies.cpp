#include "strategies/strategies.hpp"

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "strategies/point_source.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

bool budget_covers_space(const SearchProblem& problem) {
  constexpr std::size_t most_counted = std::size_t{1} << 20;
  if (problem.budget == SIZE_MAX || static_cast<double>(problem.budget) >= combinations(problem)) return true;
  const std::size_t limit = std::min(problem.budget, most_counted);
  return problem.list(limit + 1).size() <= limit;
}

std::unique_ptr<Strategy> automatic_search(const SearchProblem& problem) {
  return budget_covers_space(problem) ? exhaustive_search(problem) : model_search(problem);
}

struct Named {
  const char* name;
  std::unique_ptr<Strategy> (*make)(const SearchProblem&);
};

constexpr std::array<Named, 4> built_in{{{"auto", automatic_search},
                                         {"exhaustive", exhaustive_search},
                                         {"model", model_search},
                                         {"random", random_search}}};

}  // namespace

StrategyFactory strategy(const std::string& name) {
  for (const Named& each : built_in) {
    if (name == each.name) return each.make;
  }
  throw OptionError("unknown search strategy '" + name + "'" +
                    suggest(name, names_of(built_in, &Named::name)));
}

}  // namespace warptune

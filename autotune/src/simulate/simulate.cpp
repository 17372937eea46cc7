#include <algorithm>
#include <chrono>
#include <cmath>
#include <warptune/error.hpp>
#include <warptune/simulate.hpp>

#include "search/search_loop.hpp"
#include "simulate/shared_times.hpp"

namespace warptune {
namespace {

void check_points(const RecordedSpace& space) {
  const auto in_range = [](std::uint32_t index, const Space::Axis& axis) {
    return index < axis.values.size();
  };
  for (const auto& [point, time_us] : space.times_us) {
    if (!std::ranges::equal(point, space.dimensions, in_range))
      throw OptionError("each point of a recorded space needs, for each dimension, the index of a value");
    if (time_us && !(std::isfinite(*time_us) && *time_us > 0))
      throw OptionError("each time of a recorded space must be positive and finite, or absent for a failure");
  }
}

double optimum_of(const RecordedSpace& space) {
  std::optional<double> optimum;
  for (const auto& [point, time_us] : space.times_us) {
    if (time_us && (!optimum || *time_us < *optimum)) optimum = time_us;
  }
  if (!optimum) throw OptionError("the recorded space has no configuration with a time");
  return *optimum;
}

SearchProblem problem_of(const RecordedSpace& space, std::size_t budget) {
  const auto list = [&space](std::size_t limit) {
    std::vector<Point> points;
    for (const auto& [point, time_us] : space.times_us) {
      if (points.size() == limit) break;
      points.push_back(point);
    }
    return points;
  };
  return {.dimensions = space.dimensions,
          .is_valid = [&space](const Point& point) { return space.times_us.contains(point); },
          .list = list,
          .starts = {},
          .budget = budget};
}

SimulatedSearch search_once(const RecordedSpace& space, const SearchProblem& problem,
                            const StrategyFactory& make_strategy) {
  SimulatedSearch search{.seed = problem.seed};
  const auto start = std::chrono::steady_clock::now();
  run_search(problem, make_strategy, {}, [&](std::span<const Point> batch) {
    std::vector<std::optional<double>> times;
    for (const Point& point : batch) {
      const std::optional<double> time_us = times.emplace_back(space.times_us.at(point));
      ++search.measured;
      if (!time_us) {
        ++search.failed;
      } else if (!search.best_time_us || *time_us < *search.best_time_us) {
        search.best_time_us = time_us;
      }
    }
    return times;
  });
  search.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return search;
}

}  // namespace

Simulation simulate(const RecordedSpace& space, const SimulationOptions& options) {
  if (options.budget == 0) throw OptionError("a simulation needs a budget of at least 1 configuration");
  if (options.seeds == 0) throw OptionError("a simulation needs at least 1 seed");
  check_points(space);

  Simulation simulation{.optimum_time_us = optimum_of(space)};
  SearchProblem problem = problem_of(space, options.budget);
  for (const RecordedSpace& source : options.from) {
    check_points(source);
    const std::string device = source.device.empty() ? "" : " (" + source.device + ")";
    problem.sources.push_back(
        shared_times(space, source, "source " + std::to_string(problem.sources.size() + 1) + device));
  }
  double sum = 0;
  for (problem.seed = 0; problem.seed < options.seeds; ++problem.seed) {
    SimulatedSearch& search = simulation.searches.emplace_back(search_once(space, problem, options.strategy));
    if (search.best_time_us) search.fraction_of_optimum = simulation.optimum_time_us / *search.best_time_us;
    sum += search.fraction_of_optimum;
  }
  simulation.fraction_of_optimum = sum / static_cast<double>(options.seeds);
  return simulation;
}

}  // namespace warptune

#include "call/kept_grids.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

namespace warptune {

Launch KeptGrids::operator()(const Config& values) const {
  const auto found = answers.find(values);
  if (found == answers.end()) throw LaunchError("the grid callback was not asked about this configuration");
  return found->second;
}

KeptGrids ask_grids(const GridRef& grid, const ValidSpace& space, const Recipe::Context& context,
                    const char* keeper) {
  constexpr std::size_t most_kept = 4096;
  const std::string& kernel = context.interface->name;
  const std::vector<Point> points = space.list(most_kept + 1);
  if (points.size() > most_kept) {
    throw OptionError(
        fmt::format("{}: {} cannot keep the grid callback, and the space has more than {} configurations "
                    "to ask it about; declare .grid as expressions",
                    kernel, keeper, most_kept));
  }
  KeptGrids grids;
  for (const Point& point : points) {
    const Config values = complete(*context.implementation, space.config(point), kernel);
    grids.answers.emplace(values, grid.launch_for(values));
  }
  return grids;
}

}  // namespace warptune

#include "pretuned/applicable.hpp"

#include <algorithm>

#include "options/valid_space.hpp"

namespace warptune {

PretunedTimes applicable_times(const TimesFile& file, const Definition& definition,
                               const ImplementationDefinition& implementation) {
  const auto found = file.implementations.find(implementation.name);
  if (found == file.implementations.end()) return {};
  PretunedTimes times = found->second;
  const auto& specialize = definition.options.specialize;
  std::erase_if(times.rows, [&](const PretunedTimes::Row& row) {
    return row.specialised.size() != specialize.size() ||
           !std::ranges::all_of(specialize,
                                [&](const auto& item) { return row.specialised.contains(item.first); });
  });
  const ValidSpace space(implementation, {.kernel = definition.label}, nullptr, {});
  std::vector<bool> is_kept;
  for (const Config& config : times.configs) {
    const std::optional<Point> point = space.locate(config);
    is_kept.push_back(point && space.config(*point) == config);
  }
  times.keep_configs(is_kept);
  return times;
}

}  // namespace warptune

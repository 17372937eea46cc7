#include "head_start.hpp"

#include <algorithm>

#include "reference_kernel.hpp"
#include "search/tuner.hpp"
#include "system/environment.hpp"

namespace warptune {

HeadStart::HeadStart(const Recipe::Context& context, Variants& variants, const ValidSpace& space,
                     bool resumes) {
  const Config first = space.config(space.list(1).front());
  if (variants.was_asked_for(first)) return;
  reference_ =
      compile_reference_ahead(*context.definition, *context.implementation, first, context.device->arch);
  if (resumes || !tries_all(context.definition->options.search, space)) return;
  std::vector<Config> configs;
  for (const Point& point : space.list(std::max<std::size_t>(usable_cores(), 2) - 1))
    configs.push_back(space.config(point));
  candidates_.emplace(variants, std::move(configs));
}

}  // namespace warptune

#include "tuning/head_start.hpp"

#include <algorithm>

#include "device/target.hpp"
#include "search/tuner.hpp"
#include "system/limits.hpp"
#include "trial/builtin_kernel.hpp"
#include "tuning/reference_kernel.hpp"

namespace warptune {

HeadStart::HeadStart(const Recipe::Context& context, Variants& variants, const ValidSpace& space,
                     bool resumes) {
  const Config first = space.default_config();
  if (variants.was_asked_for(first)) return;
  builtins_ = std::jthread([device = context.device] { BuiltinKernel::compile_all(*device); });
  reference_ =
      compile_reference_ahead(*context.definition, *context.implementation, first, context.device->arch);
  if (resumes || !tries_all(context.definition->options.search, space)) return;
  const std::size_t cores = std::max<std::size_t>(compile_jobs(), 2) - 1;
  // A second round keeps the cores busy while the reference runs. On the CPU it would disturb the timing.
  const std::size_t rounds = Target::named(context.device->arch).is_host() ? 1 : 2;
  std::vector<Config> configs;
  for (const Point& point : space.list(rounds * cores)) configs.push_back(space.config(point));
  candidates_.emplace(variants, std::move(configs), cores);
}

}  // namespace warptune

#include "tuning/reference_kernel.hpp"

#include <algorithm>
#include <warptune/kernel.hpp>

namespace warptune {
namespace {

Kernel kernel_for(const Definition& definition, const ImplementationDefinition& implementation,
                  const Config& values) {
  const Options& options = definition.options;
  const bool stands_alone = !options.reference.source.empty();
  const StageDefinition& main = implementation.stages.front();
  Options own{.name = options.reference.kernel,
              .grid = options.reference.grid,
              .include_dirs = options.include_dirs,
              .flags = options.flags,
              .compiler = options.compiler};
  if (!stands_alone) {
    const Grid block = block_of(main, values, definition.label);
    own.block = {block.x, block.y, block.z};
    own.grid = main.grid;
    own.shared_bytes = main.shared_bytes;
  }
  const std::vector<std::string> tuned = implementation.space.names();
  for (const auto& [name, value] : values) {
    const bool is_withheld = stands_alone && std::ranges::count(tuned, name) != 0;
    if (!is_withheld && !is_tunable_option(name)) own.defines.set(name, value);
  }
  return Kernel(stands_alone ? options.reference.source : implementation.source, own);
}

}  // namespace

std::jthread compile_reference_ahead(const Definition& definition,
                                     const ImplementationDefinition& implementation, const Config& config,
                                     const std::string& arch) {
  if (!definition.options.check || !definition.options.reference.is_kernel()) return {};
  return std::jthread(
      [kernel = kernel_for(definition, implementation, complete(implementation, config, definition.label)),
       arch] {
        try {
          static_cast<void>(kernel.compile(arch));
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its launch will tell
        }
      });
}

Reference reference_from_kernel(const Definition& definition, const ImplementationDefinition& implementation,
                                const Config& config, const Call& call) {
  const Config values = complete(implementation, config, definition.label);
  const Kernel kernel = kernel_for(definition, implementation, values);
  const bool takes_call_grid =
      definition.options.reference.source.empty() && implementation.stages.front().takes_call_grid;
  const GridRef grid = takes_call_grid ? call.grid : GridRef();
  return [kernel, grid, values](const ReferenceCall& original) {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : kernel.signature(original.stream.device()).parameters)
      arguments.push_back(original[parameter.name]);
    // The grid's expressions may read parameters that the reference does not take.
    std::vector<Hint> hints(original.hints.begin(), original.hints.end());
    for (const Parameter& parameter : original.signature->parameters)
      hints.push_back({.name = parameter.name, .value = original[parameter.name]});
    const Launch launch = grid ? grid.launch_for(values) : Launch();
    kernel(Call{.stream = original.stream,
                .grid = grid ? GridRef(launch) : GridRef(),
                .arguments = arguments,
                .hints = hints});
  };
}

}  // namespace warptune

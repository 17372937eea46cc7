#include "tuning/reference_kernel.hpp"

#include <algorithm>
#include <warptune/kernel.hpp>

#include "system/digest.hpp"
#include "system/files.hpp"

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

std::string reference_content_of(const Definition& definition, const ImplementationDefinition& implementation,
                                 const Config& config, const std::string& arch) {
  const Reference& reference = definition.options.reference;
  // An advisory one belongs to a kernel that is known to be right, which need not pay for this at each start.
  if (reference.function || reference.advisory) return {};
  Digester content;
  try {
    for (const auto& [name, path] : reference.files) content.add(name).add(digest(read_file(path)));
    if (reference.is_kernel()) {
      const Kernel kernel =
          kernel_for(definition, implementation, complete(implementation, config, definition.label));
      content.add(digest(kernel.compile(arch).at(0).image));
    }
  } catch (const Error&) {
    return {};
  }
  return content.finish();
}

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
                                const Config& config, const VariableSettings& variables, const Call& call) {
  const Config values = complete(implementation, config, definition.label);
  Kernel kernel = kernel_for(definition, implementation, values);
  if (!variables.all().empty()) {
    // A source of its own need not declare them all.
    const std::vector<Binary> binaries = kernel.compile(call.stream.device().info().arch);
    for (const Variable& variable : binaries.front().variables) {
      const auto setting = variables.all().find(variable.declaration.name);
      if (setting != variables.all().end()) setting->second.apply(kernel, setting->first);
    }
  }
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

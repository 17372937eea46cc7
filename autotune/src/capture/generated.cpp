#include "capture/generated.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "options/assumptions.hpp"
#include "variants/compile_queue.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

constexpr const char* not_captured = "the capture has no code for this configuration";

/// Text is the same for every architecture.
std::string generated_name(const Config& values, const std::string& arch = {}) {
  return sorted_text(values) + arch;
}

/// Beside the call's own: those that tell the call's parameters, and those that an export may try.
std::vector<Config> configs_to_keep(const Recipe::Context& context, const ValidSpace& space) {
  constexpr std::size_t most_kept = 4096;
  const Options& options = context.definition->options;
  const std::vector<Point> points = space.list(most_kept + 1);
  if (points.size() > most_kept) {
    throw OptionError(
        fmt::format("{}: its source is a function, and a capture keeps at most {} configurations of one",
                    context.interface->name, most_kept));
  }
  std::vector<Config> configs;
  configs.reserve(points.size());
  for (const Point& point : points) configs.push_back(space.config(point));
  for (std::size_t index = 0; index < std::min(points.size(), general_variants_tried); ++index)
    configs.push_back(assuming_nothing(options, configs[index]));
  if (context.implementation->source.external() != nullptr) return configs;
  for (Config& first : first_configs(*context.definition, *context.implementation, *context.device_values,
                                     interface_configurations_tried))
    configs.push_back(std::move(first));
  return configs;
}

Source looking_up(const GeneratedRecord& generated, const std::string& text) {
  const auto kept = std::make_shared<const GeneratedRecord>(generated);
  if (!generated.is_external) {
    return [kept](const Config& values) {
      const auto found = kept->results.find(generated_name(values));
      return found != kept->results.end() ? found->second->image : fmt::format("#error {}\n", not_captured);
    };
  }
  return ExternalCompiler{.text = text,
                          .parameters = generated.parameters,
                          .compile = [kept](const Config& values, const std::string& arch) {
                            const auto found = kept->results.find(generated_name(values, arch));
                            if (found == kept->results.end())
                              throw CompileError(fmt::format("{} on {}", not_captured, arch));
                            return *found->second;
                          }};
}

}  // namespace

GeneratedRecord record_generated(const Recipe::Context& context, Variants& variants, const ValidSpace& space,
                                 FunctionRef<bool(const std::string&)> is_known) {
  const ImplementationDefinition& implementation = *context.implementation;
  const bool is_external = implementation.source.external() != nullptr;
  GeneratedRecord record;
  std::vector<Config> to_compile;
  for (Config& config : configs_to_keep(context, space)) {
    const Config values = complete(implementation, config, context.interface->name);
    const std::string name = generated_name(values, is_external ? context.device->arch : "");
    if (is_known(name)) continue;
    if (is_external) {
      to_compile.push_back(std::move(config));
    } else {
      const auto text = std::make_shared<Binary>();
      text->image = implementation.source.text(values);
      record.results.emplace(name, text);
    }
  }
  CompileQueue queue(variants, to_compile);
  for (std::size_t index = 0; index < to_compile.size(); ++index) {
    const std::shared_ptr<const Variant> variant = queue.take(index);
    if (variant->error.empty() && variant->binaries.front())
      record.results.emplace(generated_name(variant->values, context.device->arch),
                             variant->binaries.front());
  }
  return record;
}

void restore_generated(const KernelRecord& kernel, Spec& spec) {
  for (const auto& [index, generated] : kernel.generated) {
    Source& source =
        spec.options.implementations.empty() ? spec.source : spec.options.implementations.at(index).source;
    source = looking_up(generated, source.text());
  }
}

}  // namespace warptune

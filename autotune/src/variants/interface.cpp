#include "variants/interface.hpp"

#include <algorithm>
#include <optional>
#include <warptune/error.hpp>

#include "binary/build.hpp"
#include "device/packing.hpp"
#include "options/assumptions.hpp"
#include "options/tensor_layout.hpp"
#include "options/valid_space.hpp"
#include "variants/compiled_variants.hpp"

namespace warptune {
namespace {

Parameter memory_of(const TensorMap& map) {
  return {.name = map.memory.name,
          .type = std::string(map.read_only ? "const " : "") + std::string(cuda_name(map.type)) + " *",
          .kind = Parameter::Kind::pointer,
          .size = sizeof(void*),
          .alignment = alignof(void*),
          .scalar = map.type,
          .target_size = size_of(map.type),
          .target_is_const = map.read_only};
}

void merge(Parameter parameter, const ImplementationDefinition& implementation, const TensorSpecs& tensors,
           std::vector<Parameter>& all) {
  if (const auto map = implementation.tensor_maps.find(parameter.name);
      map != implementation.tensor_maps.end()) {
    parameter = memory_of(map->second);
  } else if (const auto* tensor = mapped_tensor(tensors, parameter)) {
    parameter = memory_of(
        {.memory = tensor->first, .type = parameter.scalar, .read_only = !tensor->second.is_written()});
  }
  // A tensor's type does not tell whether the launcher writes to it.
  if (const auto declared = std::ranges::find(tensors, parameter.name, &TensorSpecs::value_type::first);
      parameter.is_tensor && declared != tensors.end())
    parameter.target_is_const = !declared->second.is_written();
  if (implementation.workspaces.contains(parameter.name)) return;
  const auto known = std::ranges::find(all, parameter.name, &Parameter::name);
  if (known == all.end()) {
    all.push_back(std::move(parameter));
    return;
  }
  const bool is_const = known->target_is_const && parameter.target_is_const;
  if (known->kind == Parameter::Kind::pointer && known->target_size == 0) *known = std::move(parameter);
  known->target_is_const = is_const;
}

/// A tensor that is reached only through tensor maps may have any strides, so the call takes them.
void add_strides_of_maps(const Definition& definition, const std::vector<std::string>& taken,
                         std::vector<Parameter>& all) {
  for (const auto& [name, tensor] : definition.options.tensors) {
    if (std::ranges::count(taken, name) != 0 || !tensor.strides.empty()) continue;
    for (std::size_t axis = tensor.shape.size(); axis-- > 1;) {
      const std::string stride = stride_name(name, axis - 1);
      if (std::ranges::count(taken, stride) != 0) continue;
      all.push_back({.name = stride,
                     .type = "long",
                     .kind = Parameter::Kind::scalar,
                     .size = 8,
                     .alignment = 8,
                     .scalar = dtype::i64});
    }
  }
}

/// Empty if a stage's declaration does not compile.
std::optional<Signature> merge_stages(const Definition& definition, const Variant& variant,
                                      const std::string& arch) {
  const ImplementationDefinition& implementation = definition.implementations.back();
  Signature merged{.name = definition.options.name};
  std::vector<std::string> taken;
  for (std::size_t index = 0; index < implementation.stages.size(); ++index) {
    const StageDefinition& stage = implementation.stages[index];
    const auto binary = may_run(stage, variant.values)
                            ? variant.binaries[index]
                            : build_stage(implementation, variant.values,
                                          compile_options(definition, stage, variant.values, arch))
                                  .binary;
    if (!binary) return std::nullopt;
    if (merged.name.empty()) merged.name = binary->signature.name.substr(0, binary->signature.name.find('<'));
    for (const Parameter& parameter : binary->signature.parameters) {
      merge(parameter, implementation, definition.options.tensors, merged.parameters);
      taken.push_back(parameter.name);
    }
  }
  add_strides_of_maps(definition, taken, merged.parameters);
  place_parameters(merged);
  return merged;
}

Signature declared_interface(const Definition& definition, const std::string& arch, Precompiled::Use use) {
  const Options& options = definition.options;
  // It may name any type that the source knows.
  const Source& source = definition.implementations.back().source;
  const Build declared =
      read_signature({.defines = options.defines,
                      .arch = arch,
                      .include_dirs = options.include_dirs,
                      .flags = options.flags,
                      .signature = options.signature},
                     precompiled_of(definition, arch, use), source.is_generated() ? Source() : source);
  if (!declared.error.empty()) throw CompileError(definition.label + ": " + declared.error);
  Signature signature = declared.binary->signature;
  signature.name = definition.label;
  return signature;
}

}  // namespace

std::vector<Config> first_configs(const Definition& definition,
                                  const ImplementationDefinition& implementation, const Config& device,
                                  std::size_t limit) {
  const ValidSpace space(implementation, {.kernel = definition.label, .device = &device}, nullptr, {});
  std::vector<Config> configs;
  for (const Point& point : space.list(limit)) {
    configs.push_back(space.config(point));
    for (const auto& item : definition.options.specialize) configs.back().set(item.first, 1);
    configs.back() = assuming_nothing(definition.options, configs.back());
  }
  return configs;
}

Config default_for(const Definition& definition, const ImplementationDefinition& implementation,
                   const Config& device, const Config& given) {
  constexpr std::size_t most_tried = 64;
  const std::vector<Config> configs = first_configs(definition, implementation, device, most_tried);
  const Config fixed = specialised_in(definition.options, Config(configs.front()).update(given));
  const ValidSpace space(implementation, {.kernel = definition.label, .device = &device}, nullptr, fixed);
  const auto found = std::ranges::find_if(
      configs, [&](const Config& each) { return !space.violated_by(Config(each).update(fixed)); });
  return found != configs.end() ? *found : configs.front();
}

std::string first_text(const Definition& definition, const ImplementationDefinition& implementation,
                       const Config& device) {
  if (!implementation.source.is_generated()) return implementation.source.text();
  const Config first = first_configs(definition, implementation, device, 1).front();
  return implementation.source.text(complete(implementation, first, definition.label));
}

Signature find_interface(const Definition& definition, Variants& last_implementation, const std::string& arch,
                         const Config& device, Precompiled::Use use) {
  if (definition.bundled) return definition.bundled->interface;
  const ImplementationDefinition& last = definition.implementations.back();
  if (const ExternalCompiler* compiler = last.source.external())
    return completed_signature(definition.label, compiler->parameters);
  const bool is_ready =
      definition.is_plain && !last.source.is_generated() && is_ready_made(last.source.text());
  if (!definition.options.signature.empty() && !is_ready) return declared_interface(definition, arch, use);

  std::string first_error;
  for (const Config& config : first_configs(definition, last, device, interface_configurations_tried)) {
    const auto variant = last_implementation.get(config);
    if (auto merged = merge_stages(definition, *variant, arch)) return std::move(*merged);
    if (first_error.empty()) {
      first_error = describe(definition.label, config) + ": " +
                    (variant->error.empty() ? "a stage's declaration does not compile" : variant->error);
    }
  }
  throw CompileError(first_error);
}

}  // namespace warptune

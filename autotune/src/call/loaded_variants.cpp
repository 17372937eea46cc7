#include "call/loaded_variants.hpp"

#include <warptune/error.hpp>

#include "variants/bundled_variants.hpp"

namespace warptune {

const LoadedVariant* LoadedVariants::find(const Config& config) const {
  const auto* loaded = loaded_.find(config);
  return loaded != nullptr ? loaded->get() : nullptr;
}

const LoadedVariant& LoadedVariants::get(const Config& config, std::span<const Hint> hints) {
  if (const LoadedVariant* loaded = find(config)) return *loaded;
  const std::shared_ptr<const Variant> variant = variants_->get(config);
  if (!variant->error.empty())
    throw CompileError(describe(context_.interface->name, config) + ": " + variant->error);
  const std::scoped_lock lock(variables_->mutex);
  return *loaded_.find_or_add(config, [&] {
    const auto writes = resolve(variables_->settings, *variant);
    auto loaded = std::make_unique<LoadedVariant>(device_, Recipe(context_, variant, hints), *workspaces_);
    loaded->write(writes);
    return loaded;
  });
}

std::vector<std::vector<VariableWrite>> LoadedVariants::writes_for(const Variant& variant) const {
  const std::scoped_lock lock(variables_->mutex);
  return resolve(variables_->settings, variant);
}

void LoadedVariants::list(std::vector<ReadyVariant>& variants) const {
  loaded_.for_each([&](const Config& config, const auto&) {
    variants.push_back(
        ready_variant(variants_->get(config), context_.implementation->name, context_.device->arch));
  });
}

void LoadedVariants::check_variables(const VariableSettings& settings) const {
  loaded_.for_each([&](const Config&, const auto& loaded) {
    static_cast<void>(resolve(settings, loaded->recipe().variant()));
  });
}

void LoadedVariants::write_variables() const {
  loaded_.for_each([&](const Config&, const auto& loaded) {
    loaded->write(resolve(variables_->settings, loaded->recipe().variant()));
  });
}

void LoadedVariants::find_variable(const std::string& name, VariablePlace& latest) const {
  loaded_.for_each([&](const Config&, const auto& loaded) { loaded->find_variable(name, latest); });
}

std::vector<std::vector<VariableWrite>> LoadedVariants::resolve(const VariableSettings& settings,
                                                                const Variant& variant) const {
  // With several implementations, a variable may belong to another's source.
  return settings.resolve(variant, context_.interface->name,
                          context_.definition->implementations.size() == 1);
}

}  // namespace warptune

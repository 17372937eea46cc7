#include "call/launchers.hpp"

#include <warptune/error.hpp>

#include "variants/bundled_variants.hpp"

namespace warptune {

const Launcher* Launchers::find(const Config& config) const {
  const auto* launcher = loaded_.find(config);
  return launcher != nullptr ? launcher->get() : nullptr;
}

const Launcher& Launchers::get(const Config& config, std::span<const Hint> hints) {
  if (const Launcher* launcher = find(config)) return *launcher;
  const std::shared_ptr<const Variant> variant = variants_->get(config);
  if (!variant->error.empty())
    throw CompileError(describe(context_.interface->name, config) + ": " + variant->error);
  const std::scoped_lock lock(variables_->mutex);
  return *loaded_.find_or_add(config, [&] {
    const auto writes = resolve(variables_->settings, *variant);
    auto launcher = std::make_unique<Launcher>(device_, Recipe(context_, variant, hints), *workspaces_);
    launcher->write(writes);
    return launcher;
  });
}

std::vector<std::vector<VariableWrite>> Launchers::writes_for(const Variant& variant) const {
  const std::scoped_lock lock(variables_->mutex);
  return resolve(variables_->settings, variant);
}

void Launchers::list(std::vector<ReadyVariant>& variants) const {
  loaded_.for_each([&](const Config& config, const auto&) {
    variants.push_back(
        ready_variant(variants_->get(config), context_.implementation->name, context_.device->arch));
  });
}

void Launchers::check_variables(const VariableSettings& settings) const {
  loaded_.for_each([&](const Config&, const auto& launcher) {
    static_cast<void>(resolve(settings, launcher->recipe().variant()));
  });
}

void Launchers::write_variables() const {
  loaded_.for_each([&](const Config&, const auto& launcher) {
    launcher->write(resolve(variables_->settings, launcher->recipe().variant()));
  });
}

std::vector<std::vector<VariableWrite>> Launchers::resolve(const VariableSettings& settings,
                                                           const Variant& variant) const {
  // With several implementations, a variable may belong to another's source.
  return settings.resolve(variant, context_.interface->name,
                          context_.definition->implementations.size() == 1);
}

}  // namespace warptune

#include "variants/bundled_variants.hpp"

#include <algorithm>

#include "options/assumptions.hpp"
#include "system/host_cpu.hpp"

namespace warptune {

std::vector<const ReadyVariant*> BundledVariants::alike(const Config& config) const {
  const Options& options = definition_->options;
  const Config wanted = assuming_nothing(options, config);
  std::vector<const ReadyVariant*> found;
  for (const ReadyVariant& ready : bundle_->variants) {
    // Code for a newer processor than this one must not be found.
    if (ready.implementation == implementation_->name && ready.arch == arch_ &&
        (options.assume.empty() ? ready.config == wanted
                                : assuming_nothing(options, ready.config) == wanted) &&
        (ready.cpu_level.empty() || cpu_level().starts_with(ready.cpu_level)))
      found.push_back(&ready);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const ReadyVariant* each) { return count_assumed(options, each->config); });
  return found;
}

const ReadyVariant* BundledVariants::find(const Config& config) const {
  for (const ReadyVariant* ready : alike(config)) {
    if (assumes_no_more(definition_->options, ready->config, config)) return ready;
  }
  return nullptr;
}

bool BundledVariants::is_empty() const {
  return std::ranges::none_of(bundle_->variants, [&](const ReadyVariant& ready) {
    return ready.implementation == implementation_->name && ready.arch == arch_;
  });
}

void BundledVariants::fill(Variant& variant) const {
  if (const ReadyVariant* ready = find(variant.config)) {
    variant.binaries = ready->binaries();
    variant.code = ready->code;
    if (variant.binaries.size() == implementation_->stages.size()) return;
  }
  variant.error =
      "the bundle has no binary of it for " + (Target::named(arch_).is_host() ? "this CPU" : arch_);
  for (const auto& item : definition_->options.specialize) {
    const Value* value = variant.config.find(item.first);
    if (value != nullptr && !is_assumption(definition_->options, item.first))
      variant.error += ", with " + item.first + "=" + value->to_string();
  }
  if (const auto others = alike(variant.config); !others.empty() && find(variant.config) == nullptr)
    variant.error += ", but one that needs " +
                     unmet_assumptions(definition_->options, others.back()->config, variant.config);
  variant.error += "; tune such a call, and export again";
}

std::string arch_served(const Prebuilt& bundle, const Target& device) {
  std::optional<Target> best;
  for (const ReadyVariant& variant : bundle.variants) {
    const std::optional<Target> built = Target::parse(variant.arch);
    if (built && built->runs_on(device)) best = std::max(best, built);
  }
  return best.value_or(device).name();
}

ReadyVariant ready_variant(std::shared_ptr<const Variant> variant, const std::string& implementation,
                           const std::string& arch) {
  ReadyVariant ready{.implementation = implementation,
                     .arch = arch,
                     .config = variant->config,
                     .code = variant->code,
                     .cpu_level = Target::named(arch).is_host() ? cpu_level() : ""};
  ready.binaries = [kept = std::move(variant)] { return kept->binaries; };
  return ready;
}

}  // namespace warptune

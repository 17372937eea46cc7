#include "variants/bundled_variants.hpp"

#include <algorithm>

#include "system/host_cpu.hpp"

namespace warptune {

const ReadyVariant* BundledVariants::find(const Config& config) const {
  const auto found = std::ranges::find_if(bundle_->variants, [&](const ReadyVariant& ready) {
    // Code for a newer processor than this one must not be found.
    return ready.implementation == implementation_->name && ready.arch == arch_ && ready.config == config &&
           (ready.cpu_level.empty() || cpu_level().starts_with(ready.cpu_level));
  });
  return found != bundle_->variants.end() ? &*found : nullptr;
}

void BundledVariants::fill(Variant& variant) const {
  if (const ReadyVariant* ready = find(variant.config)) {
    variant.binaries = ready->binaries();
    variant.code = ready->code;
    if (variant.binaries.size() == implementation_->stages.size()) return;
  }
  variant.error = "the bundle has no binary of it for " + (arch_ == "cpu" ? "this CPU" : arch_);
  for (const auto& item : definition_->options.specialize) {
    if (const Value* value = variant.config.find(item.first))
      variant.error += ", with " + item.first + "=" + value->to_string();
  }
  variant.error += "; tune such a call, and export again";
}

ReadyVariant ready_variant(std::shared_ptr<const Variant> variant, const std::string& implementation,
                           const std::string& arch) {
  ReadyVariant ready{.implementation = implementation,
                     .arch = arch,
                     .config = variant->config,
                     .code = variant->code,
                     .cpu_level = arch == "cpu" ? cpu_level() : ""};
  ready.binaries = [kept = std::move(variant)] { return kept->binaries; };
  return ready;
}

}  // namespace warptune

#include "variants/variants.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace warptune {
std::size_t ConfigHash::operator()(const Config& config) const {
  std::size_t hash = 0;
  for (const auto& [name, value] : config) {
    const std::size_t of_value = value.is_text() ? std::hash<std::string_view>()(value.text())
                                                 : std::hash<double>()(value.as<double>());
    hash += std::hash<std::string>()(name) * (of_value | 1);
  }
  return hash;
}

Resources Variant::resources() const {
  Resources most;
  for (const auto& binary : binaries) {
    if (!binary) continue;
    for (const auto member :
         {&Resources::registers, &Resources::shared_bytes, &Resources::stack_bytes, &Resources::spill_bytes})
      most.*member = std::max(most.*member, binary->resources.*member);
    most.serialized_wgmma |= binary->resources.serialized_wgmma;
  }
  return most;
}

std::shared_ptr<const Variant> Variants::get(const Config& config) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[config];
  lock.unlock();
  const std::scoped_lock compiling(slot.compiling);
  if (slot.variant) return slot.variant;

  auto variant = std::make_shared<Variant>();
  variant->config = config;
  variant->values = complete(*implementation_, config, definition_->label);
  fill(*variant);
  // A failure is not kept, so that mending a header mends the kernel. The cache spares a second compile.
  if (!variant->error.empty()) return variant;
  const std::scoped_lock whole(mutex_);
  slot.variant = variant;
  return variant;
}

bool Variants::was_asked_for(const Config& config) {
  const std::scoped_lock lock(mutex_);
  return slots_.contains(config);
}

std::string sorted_text(const Config& config) {
  std::string text;
  for (const auto& [name, value] : std::map<std::string, Value>(config.begin(), config.end()))
    text += name + "=" + value.to_string() + "\n";
  return text;
}

std::string describe(const std::string& kernel, const Config& config) {
  return config.empty() ? kernel : kernel + " [" + config.to_string() + "]";
}

}  // namespace warptune

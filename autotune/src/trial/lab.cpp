#include "trial/lab.hpp"

#include <algorithm>

#include "system/digest.hpp"
#include "system/growing_map.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_modules_kept = 256;

}  // namespace

Lab& Lab::of(Device device) {
  return *per_process<GrowingMap<Backend*, std::unique_ptr<Lab>>>().find_or_add(
      &backend_of(device), [&] { return std::make_unique<Lab>(device); });
}

std::shared_ptr<const TrialModule> Lab::load(const Binary& binary) {
  const std::string identity = binary.symbol + digest(binary.image);
  const auto known =
      std::ranges::find_if(modules_, [&](const auto& entry) { return entry.first == identity; });
  if (known != modules_.end()) {
    modules_.splice(modules_.begin(), modules_, known);
    return known->second;
  }
  Backend& backend = backend_of(stream().device());
  auto loaded = std::make_shared<TrialModule>();
  loaded->module = backend.load(binary, ModuleUse::trial);
  for (const Variable& variable : binary.variables) {
    const void* address = variable.symbol.empty() ? nullptr : loaded->module->variable(variable.symbol);
    if (address == nullptr) continue;
    std::string bytes(variable.declaration.size, '\0');
    backend.copy(stream().native(), bytes.data(), address, bytes.size());
    stream().synchronize();
    loaded->initial_state.push_back({.symbol = variable.symbol, .bytes = std::move(bytes)});
  }
  modules_.emplace_front(identity, loaded);
  if (modules_.size() > most_modules_kept) modules_.pop_back();
  return loaded;
}

}  // namespace warptune

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/spec.hpp>

namespace warptune {
namespace {

/// False if the space does not tune `name`.
bool narrow(Space& space, const std::string& name, const Value& value) {
  if (std::ranges::count(space.names(), name) == 0) return false;
  std::vector<Config> configs = space.configs();
  const bool is_listed = !configs.empty() && configs.front().contains(name);
  if (is_listed && std::erase_if(configs, [&](const Config& config) { return !(config[name] == value); }) ==
                       space.configs().size()) {
    throw OptionError("none of the listed configurations has " + name + "=" + value.to_string());
  }
  Space narrowed = configs.empty() ? Space() : Space(configs);
  for (const Space::Axis& axis : space.axes())
    narrowed.tune(axis.name, axis.name == name ? std::vector<Value>{value} : axis.values);
  for (const auto& [expression, predicate] : space.constraints()) {
    if (predicate) {
      narrowed.where(predicate);
    } else {
      narrowed.where(expression);
    }
  }
  space = std::move(narrowed);
  return true;
}

}  // namespace

Spec& Spec::define(const Config& defines) {
  for (const auto& [name, value] : defines) {
    bool is_tuned = narrow(options.space, name, value);
    for (Implementation& implementation : options.implementations) {
      is_tuned |= narrow(implementation.space, name, value);
      if (implementation.defines.contains(name)) implementation.defines.set(name, value);
    }
    if (is_tuned) continue;
    if (name == "num_warps") {
      options.num_warps = value.to_string();
    } else if (name == "compiler") {
      options.compiler = value.to_string();
    } else {
      options.defines.set(name, value);
    }
  }
  return *this;
}

}  // namespace warptune

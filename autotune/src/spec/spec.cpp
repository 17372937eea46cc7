#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/spec.hpp>

namespace warptune {
namespace {

bool tunes(const Space& space, const std::string& name) {
  return std::ranges::count(space.names(), name) != 0;
}

/// An axis takes any value, but a list only its own.
bool rules_out(const Space& space, const std::string& name, const Value& value) {
  const std::vector<Config>& configs = space.configs();
  return !configs.empty() && configs.front().contains(name) &&
         std::ranges::none_of(configs, [&](const Config& config) { return config[name] == value; });
}

/// Leaves out the implementations that cannot be held at a value that another can.
void keep_implementations_with(Options& options, const std::string& name, const Value& value) {
  const auto space_of = [&](const Implementation& each) -> const Space& {
    return each.space.empty() ? options.space : each.space;
  };
  const auto lacks = [&](const Implementation& each) { return rules_out(space_of(each), name, value); };
  const auto has = [&](const Implementation& each) { return tunes(space_of(each), name) && !lacks(each); };
  if (std::ranges::any_of(options.implementations, has)) {
    std::erase_if(options.implementations, lacks);
  } else if (rules_out(options.space, name, value) || std::ranges::any_of(options.implementations, lacks)) {
    throw OptionError("none of the listed configurations has " + name + "=" + value.to_string());
  }
}

/// False if the space does not offer the value.
bool narrow(Space& space, const std::string& name, const Value& value) {
  if (!tunes(space, name) || rules_out(space, name, value)) return false;
  std::vector<Config> configs = space.configs();
  std::erase_if(configs,
                [&](const Config& config) { return config.contains(name) && !(config[name] == value); });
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
    keep_implementations_with(options, name, value);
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

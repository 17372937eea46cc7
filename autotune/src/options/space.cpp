#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <warptune/error.hpp>
#include <warptune/space.hpp>

#include "system/suggest.hpp"

namespace warptune {
namespace {

std::string text_of(const Value& value) { return value.to_string(); }
/// Equal configurations may have their names in another order.
std::string text_of(const Config& config) {
  std::string text;
  for (const auto& item : std::map<std::string, Value>(config.begin(), config.end()))
    text += item.second.to_string();
  return text;
}

/// Keeps the first of each, so that no configuration is timed twice or votes twice.
template <class T>
std::vector<T> without_repeats(std::vector<T> items) {
  std::vector<T> kept;
  std::unordered_multimap<std::string, std::size_t> places;
  for (T& item : items) {
    std::string text = text_of(item);
    const auto [first, last] = places.equal_range(text);
    if (std::any_of(first, last, [&](const auto& place) { return kept[place.second] == item; })) continue;
    places.emplace(std::move(text), kept.size());
    kept.push_back(std::move(item));
  }
  return kept;
}

}  // namespace

Space::Space(std::vector<Config> configs) : configs_(without_repeats(std::move(configs))) {
  if (configs_.empty()) throw OptionError("a space's list of configurations is empty");
  for (const Config& config : configs_) {
    const auto in_first = [this](const Config::Item& item) { return configs_.front().contains(item.first); };
    if (config.size() == configs_.front().size() && std::ranges::all_of(config, in_first)) continue;
    throw OptionError(
        fmt::format("a space's configurations must have the same names, but {{{}}} and {{{}}} differ",
                    configs_.front().to_string(), config.to_string()));
  }
}

Space& Space::tune(std::string name, std::vector<Value> values) {
  if (values.empty()) throw OptionError("the space gives no values for " + name);
  if (values.size() > most_values)
    throw OptionError(fmt::format("the space gives more than {} values for {}", most_values, name));
  if (std::ranges::count(names(), name) != 0) throw OptionError("the space tunes " + name + " twice");
  axes_.push_back({.name = std::move(name), .values = without_repeats(std::move(values))});
  return *this;
}

Space& Space::where(Expression constraint) {
  if (constraint.empty()) throw OptionError("a space's constraint is empty");
  constraints_.push_back({.expression = std::move(constraint), .predicate = {}});
  return *this;
}

std::vector<std::string> Space::names() const {
  std::vector<std::string> all;
  if (!configs_.empty()) all = names_of(configs_.front(), &Config::Item::first);
  for (const Axis& axis : axes_) all.push_back(axis.name);
  return all;
}

}  // namespace warptune

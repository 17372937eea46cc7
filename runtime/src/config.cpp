#include <fmt/format.h>

#include <algorithm>
#include <warptune/config.hpp>
#include <warptune/error.hpp>

#include "system/suggest.hpp"

namespace warptune {

Config::Config(std::initializer_list<Item> items) {
  for (const auto& [name, value] : items) set(name, value);
}

Config& Config::set(std::string_view name, Value value) {
  const auto item = std::ranges::find(items_, name, &Item::first);
  if (item == items_.end()) {
    items_.emplace_back(name, std::move(value));
  } else {
    item->second = std::move(value);
  }
  return *this;
}

Config& Config::update(const Config& other) {
  for (const auto& [name, value] : other) set(name, value);
  return *this;
}

std::string Config::to_string() const {
  std::string text;
  for (const auto& [name, value] : items_)
    text += (text.empty() ? "" : ", ") + name + "=" + value.to_string();
  return text;
}

bool Config::operator==(const Config& other) const {
  return size() == other.size() && std::ranges::all_of(items_, [&](const Item& item) {
           const Value* value = other.find(item.first);
           return value != nullptr && *value == item.second;
         });
}

void Config::throw_missing(std::string_view name) const {
  throw Error(fmt::format("the configuration {{{}}} has no value '{}'{}", to_string(), name,
                          suggest(name, names_of(items_, &Item::first))));
}

}  // namespace warptune

#include "call/key_reader.hpp"

#include <algorithm>
#include <warptune/error.hpp>

namespace warptune {

KeyReader::KeyReader(const Options& options, const Scope& scope)
    : parts_(bind_all(options.key, scope)), options_(&options), kernel_(scope.kernel) {
  for (const Parameter& parameter : scope.parameters) {
    if (parameter.kind == Parameter::Kind::pointer &&
        std::ranges::count(options.key, parameter.name, &Expression::text) != 0) {
      throw OptionError(kernel_ + ": the key " + parameter.name +
                        " is an address, so each allocation would be tuned; use sizes, or alignment(" +
                        parameter.name + ")");
    }
  }
  for (const auto& item : options.specialize) parts_.emplace_back(item.second, scope);
  for (const Expression& part : options.key) {
    for (const std::string& name : part.names()) {
      const std::optional<Place> place = find_place(scope.parameters, name);
      const bool is_number = place ? place->part->kind == Parameter::Kind::scalar
                                   : std::ranges::count(scope.hints, name, &Hint::name) != 0;
      if (is_number && std::ranges::count(options.key, name, &Expression::text) == 0)
        bucketed_.emplace_back(name, BoundExpression(name, scope));
    }
  }
}

Key KeyReader::read(const Call& call) const {
  Key key(parts_.size());
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Scalar value = parts_[index].evaluate({.call = &call});
    if (value.kind == Scalar::Kind::text)
      throw ExpressionError(kernel_ + ": the key \"" + parts_[index].expression().text() +
                            "\" is not a number");
    key.set(index, value);
  }
  return key;
}

Config KeyReader::bucketed(const Call& call) const {
  Config shape;
  for (const auto& [name, number] : bucketed_) shape.set(name, number.evaluate({.call = &call}).to_value());
  return shape;
}

bool KeyReader::differs_from(const Config& shape, const Call& call) const {
  return std::ranges::any_of(bucketed_, [&](const auto& each) {
    const Value* timed = shape.find(each.first);
    return timed != nullptr && *timed != each.second.evaluate({.call = &call}).to_value();
  });
}

Key KeyReader::of_stretch(const Config& named) {
  Key key(parts_.size() + 1);
  std::size_t index = 0;
  while (index < options_->key.size()) key.set(index++, std::int64_t{0});
  for (const auto& item : options_->specialize)
    key.set(index++, Scalar::of_real(named[item.first].as<double>()));
  key.set(index, stretch_numbers_.find_or_add(named, [&] {
    stretches_.find_or_add(stretch_count_, [&] { return named; });
    return stretch_count_++;
  }));
  return key;
}

Config KeyReader::named(const Key& key) const {
  if (key.size() > parts_.size()) return *stretches_.find(key[parts_.size()]);
  Config config;
  for (std::size_t index = 0; index < options_->key.size(); ++index)
    config.set(options_->key[index].text(), key[index]);
  return config.update(specialised(key));
}

Config KeyReader::specialised(const Key& key) const {
  Config config;
  for (const auto& item : options_->specialize)
    config.set(item.first, key[options_->key.size() + config.size()]);
  return config;
}

}  // namespace warptune

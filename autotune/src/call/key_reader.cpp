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
  for (const BoundExpression& part : parts_) directs_[size_++] = part.direct();
}

void KeyReader::evaluate(std::size_t index, const Call& call, Key& key) const {
  const Scalar value = parts_[index].evaluate({.call = &call});
  if (value.kind == Scalar::Kind::text)
    throw ExpressionError(kernel_ + ": the key \"" + parts_[index].expression().text() +
                          "\" is not a number");
  key.set(index, value);
}

Config KeyReader::named(const Key& key) const {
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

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

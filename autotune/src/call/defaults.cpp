#include "call/defaults.hpp"

#include <alloca.h>
#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "system/suggest.hpp"

namespace warptune {

Defaults::Defaults(const std::map<std::string, Expression>& declared, const Scope& scope) {
  if (declared.empty()) return;
  parameters_ = scope.parameters;
  for (const auto& [name, value] : declared) {
    if (std::ranges::count(parameters_, name, &Parameter::name) == 0)
      throw OptionError(fmt::format("{}: a default is declared for '{}', which is not a parameter{}",
                                    scope.kernel, name,
                                    suggest(name, names_of(parameters_, &Parameter::name))));
  }
  for (std::size_t position = parameters_.size() - declared.size(); position < parameters_.size();
       ++position) {
    const Parameter& parameter = parameters_[position];
    const auto value = declared.find(parameter.name);
    if (value == declared.end())
      throw OptionError(fmt::format("{}: {} needs a default, since a parameter before it has one",
                                    scope.kernel, parameter.name));
    if (parameter.kind == Parameter::Kind::pointer && value->second.text() != "0")
      throw OptionError(
          fmt::format("{}: {} is a pointer, so its default can only be 0", scope.kernel, parameter.name));
    Scope earlier = scope;
    earlier.parameters = parameters_.first(position);
    values_.emplace_back(value->second, earlier);
  }
}

void Defaults::complete(const Call& call, FunctionRef<void(const Call&)> use) const {
  auto* const arguments = static_cast<Argument*>(alloca(parameters_.size() * sizeof(Argument)));
  std::uninitialized_copy(call.arguments.begin(), call.arguments.end(), arguments);
  Call whole = call;
  whole.arguments = {arguments, parameters_.size()};
  for (std::size_t position = call.arguments.size(); position < parameters_.size(); ++position) {
    const BoundExpression& value = values_[position + values_.size() - parameters_.size()];
    if (parameters_[position].kind == Parameter::Kind::pointer) {
      std::construct_at(arguments + position, nullptr);
    } else {
      std::construct_at(arguments + position, value.evaluate({.call = &whole}).to_value());
    }
  }
  use(whole);
}

}  // namespace warptune

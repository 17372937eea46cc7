#include "call/defaults.hpp"

#include <alloca.h>
#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "system/suggest.hpp"

namespace warptune {

Defaults::Defaults(const std::map<std::string, Expression>& declared, std::span<const TensorLayout> tensors,
                   const Scope& scope)
    : parameters_(scope.parameters), values_(parameters_.size()) {
  for (const auto& [name, value] : declared) {
    if (std::ranges::count(parameters_, name, &Parameter::name) == 0)
      throw OptionError(fmt::format("{}: a default is declared for '{}', which is not a parameter{}",
                                    scope.kernel, name,
                                    suggest(name, names_of(parameters_, &Parameter::name))));
  }
  std::map<std::string, Expression> derived = dense_strides(tensors);
  for (const TensorLayout& tensor : tensors) {
    if (tensor.spec->optional) derived.emplace(tensor.name, 0);
  }
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const Parameter& parameter = parameters_[position];
    Scope earlier = scope;
    earlier.parameters = parameters_.first(position);
    if (const auto value = declared.find(parameter.name); value != declared.end()) {
      if (parameter.kind == Parameter::Kind::pointer && value->second.text() != "0")
        throw OptionError(
            fmt::format("{}: {} is a pointer, so its default can only be 0", scope.kernel, parameter.name));
      values_[position].emplace(value->second, earlier);
    } else if (const auto own = derived.find(parameter.name);
               own != derived.end() && earlier.knows_all(own->second)) {
      values_[position].emplace(own->second, earlier);
    } else if (tensors.empty() && required_ != position) {
      throw OptionError(fmt::format("{}: {} needs a default, since a parameter before it has one",
                                    scope.kernel, parameter.name));
    } else {
      required_ = position + 1;
    }
  }
}

std::optional<Argument> Defaults::of(std::size_t position, const Call& earlier) const {
  const std::optional<BoundExpression>& value = values_[position];
  if (!value) return std::nullopt;
  if (parameters_[position].kind == Parameter::Kind::pointer) return Argument(nullptr);
  return Argument(value->evaluate({.call = &earlier}).to_value());
}

void Defaults::complete(const Call& call, FunctionRef<void(const Call&)> use) const {
  auto* const arguments = static_cast<Argument*>(alloca(parameters_.size() * sizeof(Argument)));
  std::uninitialized_copy(call.arguments.begin(), call.arguments.end(), arguments);
  Call whole = call;
  whole.arguments = {arguments, parameters_.size()};
  for (std::size_t position = call.arguments.size(); position < parameters_.size(); ++position)
    std::construct_at(arguments + position, of(position, whole).value_or(Argument()));
  use(whole);
}

}  // namespace warptune

#pragma once

#include <map>
#include <string>
#include <vector>
#include <warptune/function_ref.hpp>

#include "expression/scope.hpp"

namespace warptune {

/// The values of a kernel's last parameters, for calls that leave them out.
class Defaults {
 public:
  Defaults() = default;
  /// The scope's parameters must outlive it.
  Defaults(const std::map<std::string, Expression>& declared, const Scope& scope);

  /// Whether the call is short of arguments, but only of those that have defaults.
  [[nodiscard]] bool are_needed(const Call& call) const {
    return call.arguments.size() < parameters_.size() &&
           call.arguments.size() + values_.size() >= parameters_.size();
  }
  /// Hands `use` the call with all of its arguments, which live on the stack until it returns.
  void complete(const Call& call, FunctionRef<void(const Call&)> use) const;

 private:
  std::span<const Parameter> parameters_;
  std::vector<BoundExpression> values_;
};

}  // namespace warptune

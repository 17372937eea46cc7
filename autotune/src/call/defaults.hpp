#pragma once

#include <optional>
#include <span>
#include <vector>
#include <warptune/function_ref.hpp>

#include "expression/scope.hpp"
#include "options/tensor_layout.hpp"

namespace warptune {

/// The values of a kernel's parameters, for calls that leave them out.
class Defaults {
 public:
  Defaults() = default;
  /// The scope's parameters must outlive it. Strides default to the dense ones, and optional tensors to null.
  Defaults(const std::map<std::string, Expression>& declared, std::span<const TensorLayout> tensors,
           const Scope& scope);

  /// How many arguments a call has at least, if it passes every parameter in order.
  [[nodiscard]] std::size_t required() const { return required_; }
  /// Whether the call is short of arguments, but only of those that have defaults.
  [[nodiscard]] bool are_needed(const Call& call) const {
    return call.arguments.size() < parameters_.size() && call.arguments.size() >= required_;
  }
  /// Hands `use` the call with all of its arguments, which live on the stack until it returns.
  void complete(const Call& call, FunctionRef<void(const Call&)> use) const;
  /// Empty if the parameter has none. `earlier` has the arguments before it.
  [[nodiscard]] std::optional<Argument> of(std::size_t position, const Call& earlier) const;

 private:
  std::span<const Parameter> parameters_;
  std::vector<std::optional<BoundExpression>> values_;
  std::size_t required_ = 0;
};

}  // namespace warptune

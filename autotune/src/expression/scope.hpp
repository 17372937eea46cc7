#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/signature.hpp>

#include "expression/syntax.hpp"

namespace warptune {

/// Where a name's value comes from.
struct Operand {
  enum class Kind : std::uint8_t { constant, argument, field, axis, hint, tuned };

  Kind kind = Kind::constant;
  Scalar constant;
  /// Of the argument, or among the tuned names.
  std::size_t position = 0;
  /// A field's place in its argument, and its type. A pointer reads as its address. For an axis, its number.
  std::size_t offset = 0;
  dtype type = dtype::opaque;
  /// Of the argument.
  const Parameter* parameter = nullptr;
};

/// What varies from one evaluation to the next.
struct Frame {
  /// Null if no argument is known.
  const Call* call = nullptr;
  std::span<const Scalar> tuned{};
};

/// What an expression's names may mean, in order of precedence. Borrows all of it.
struct Scope {
  std::string_view kernel;
  std::span<const std::string> tuned{};
  const Config* constants = nullptr;
  std::span<const Parameter> parameters{};
  std::span<const Hint> hints{};
  const Config* device = nullptr;

  [[nodiscard]] std::optional<Operand> find(std::string_view name) const;
  [[nodiscard]] bool knows_all(const Expression& expression) const;
  /// Throws an error that suggests a known name.
  [[nodiscard]] Operand require(const Syntax& syntax, const std::string& name) const;

  /// Looks the names up as it goes, for an expression that comes with a call.
  [[nodiscard]] std::int64_t integer(const Expression& expression, const Frame& frame) const;
  /// The value of a part of an expression, unless that needs more than the constants.
  [[nodiscard]] std::optional<Scalar> constant(const Syntax& syntax, const Syntax::Node& node) const;
  /// False only if the expression is false before it needs a name that is not known here.
  [[nodiscard]] bool may_hold(const Expression& expression) const;
};

/// An expression whose names have been looked up, so that evaluating it is quick and allocates nothing.
class BoundExpression {
 public:
  /// The constant `fallback` stands in for an empty expression. Text constants stay borrowed from the scope.
  BoundExpression(const Expression& expression, const Scope& scope, std::int64_t fallback = 0);

  [[nodiscard]] Scalar evaluate(const Frame& frame) const;
  /// Throws unless the value is whole.
  [[nodiscard]] std::int64_t integer(const Frame& frame) const;

  [[nodiscard]] bool reads_call() const;
  /// One past the last tuned name that it reads.
  [[nodiscard]] std::size_t tuned_needed() const;
  [[nodiscard]] const Expression& expression() const { return expression_; }

 private:
  Expression expression_;
  const Syntax* syntax_;
  std::vector<Operand> operands_;
  std::int64_t constant_;
  std::string kernel_;
};

std::vector<BoundExpression> bind_all(std::span<const Expression> expressions, const Scope& scope);

/// What expressions know of a device: `arch`, `sm_count` and so on.
Config device_values(const DeviceInfo& device);
/// What follows from an architecture's name alone.
Config arch_values(const std::string& arch);

/// A parameter, or the part of one that a path such as "p.size[1]" names.
struct Place {
  std::size_t position;
  std::size_t offset;
  const Parameter* part;
};
std::optional<Place> find_place(std::span<const Parameter> parameters, std::string_view path);

}  // namespace warptune

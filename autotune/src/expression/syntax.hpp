#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include <warptune/expression.hpp>
#include <warptune/function_ref.hpp>

namespace warptune {

/// A value during evaluation. Trivial to copy: text is borrowed.
struct Scalar {
  enum class Kind : std::uint8_t { integer, real, text };

  Kind kind = Kind::integer;
  union {
    std::int64_t integer = 0;
    double real;
    const Value* text;
  };

  static Scalar of(std::int64_t integer) {
    Scalar scalar;
    scalar.integer = integer;
    return scalar;
  }
  static Scalar of_real(double real) {
    Scalar scalar;
    scalar.kind = Kind::real;
    scalar.real = real;
    return scalar;
  }
  /// Text that spells a number is that number. Other text is borrowed from `value`.
  static Scalar borrow(const Value& value);

  [[nodiscard]] Value to_value() const;
  [[nodiscard]] bool is_true() const {
    if (kind == Kind::text) return !text->text().empty();
    return kind == Kind::integer ? integer != 0 : real != 0;
  }
};

enum class Operation : std::uint8_t {
  literal,
  variable,
  // Their operands are evaluated only as far as needed.
  logical_and,
  logical_or,
  conditional,
  member,
  // One operand.
  logical_not,
  negate,
  identity,
  /// The identity too, but marks a part of a key.
  exact,
  invert,
  absolute,
  to_integer,
  to_real,
  pow2,
  alignment,
  // Two operands.
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  cdiv,
  aligned,
  minimum,
  maximum,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
};

/// A parsed expression.
struct detail::Syntax {
  struct Node {
    Operation operation = Operation::literal;
    /// Into `literals` or `names`.
    std::uint32_t index = 0;
    /// A conditional's are the condition and its two outcomes; `member` has the value and then the list.
    std::vector<Node> operands;
  };
  /// Gives the value of `names[index]`.
  using Reader = FunctionRef<Scalar(std::uint32_t index)>;

  std::string text;
  std::string origin;
  Node root;
  std::vector<Value> literals;
  std::vector<std::string> names;

  /// Null for a constant.
  static const Syntax* of(const Expression& expression) { return expression.syntax_.get(); }
  static std::int64_t constant_of(const Expression& expression) { return expression.constant_; }

  [[nodiscard]] Scalar evaluate(Reader read) const { return evaluate(root, read); }
  [[nodiscard]] Scalar evaluate(const Node& node, Reader read) const;
  /// Throws `<origin>: <problem> in "<text>"<advice>`. `owner` stands in for a missing origin.
  [[noreturn]] void fail(const std::string& problem, const std::string& advice = {},
                         const std::string& owner = {}) const;
};

using detail::Syntax;

/// Fills in the tree from `syntax.text`.
void parse(Syntax& syntax);

}  // namespace warptune

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <span>
#include <warptune/grid.hpp>

#include "expression/syntax.hpp"

namespace warptune {
namespace {

using Node = Syntax::Node;
using Integer = std::int64_t;
using enum Operation;

Scalar truth(bool value) { return Scalar::of(value ? 1 : 0); }

class Evaluator {
 public:
  Evaluator(const Syntax& syntax, Syntax::Reader read) : syntax_(syntax), read_(read) {}

  [[nodiscard]] Scalar evaluate(const Node& node) const {
    if (node.operation == variable) return read_(node.index);
    if (node.operation == literal) return Scalar::borrow(syntax_.literals[node.index]);
    const Scalar first = evaluate(node.operands[0]);
    switch (node.operation) {
      case logical_and: return first.is_true() ? evaluate(node.operands[1]) : first;
      case logical_or: return first.is_true() ? first : evaluate(node.operands[1]);
      case conditional: return evaluate(node.operands[first.is_true() ? 1 : 2]);
      case member:
        return truth(std::ranges::any_of(std::span(node.operands).subspan(1),
                                         [&](const Node& item) { return are_equal(first, evaluate(item)); }));
      default: break;
    }
    if (node.operation < add) return unary(node.operation, first);
    const Scalar second = evaluate(node.operands[1]);
    if (node.operation >= minimum) return compare(node.operation, first, second);
    if (first.kind == Scalar::Kind::integer && second.kind == Scalar::Kind::integer) {
      return on_integers(node.operation, first.integer, second.integer);
    }
    return on_reals(node.operation, real(first), real(second));
  }

 private:
  [[noreturn]] void overflow() const { syntax_.fail("integer overflow"); }
  void check_divisor(bool is_zero) const {
    if (is_zero) syntax_.fail("division by zero");
  }

  [[nodiscard]] double real(Scalar value) const {
    if (value.kind == Scalar::Kind::text)
      syntax_.fail("the text '" + value.text->to_string() + "' is used as a number");
    return value.kind == Scalar::Kind::real ? value.real : static_cast<double>(value.integer);
  }

  [[nodiscard]] Integer truncate(double value) const {
    if (!(value >= -0x1p63 && value < 0x1p63)) overflow();
    return static_cast<Integer>(value);
  }

  [[nodiscard]] Integer whole(double value) const {
    if (value != std::trunc(value)) syntax_.fail(Value(value).to_string() + " is used as an integer");
    return truncate(value);
  }

  [[nodiscard]] Scalar unary(Operation operation, Scalar value) const {
    const bool is_integer = value.kind == Scalar::Kind::integer;
    switch (operation) {
      case logical_not: return truth(!value.is_true());
      case negate:
        return is_integer ? on_integers(subtract, 0, value.integer) : Scalar::of_real(-real(value));
      case absolute: return real(value) < 0 ? unary(negate, value) : value;
      case invert: return Scalar::of(~(is_integer ? value.integer : whole(real(value))));
      case to_integer: return is_integer ? value : Scalar::of(truncate(real(value)));
      case to_real: return Scalar::of_real(real(value));
      case pow2: {
        const Integer least = is_integer ? value.integer : truncate(std::ceil(real(value)));
        if (least > Integer{1} << 62) overflow();
        return Scalar::of(
            least <= 1 ? 1 : static_cast<Integer>(std::bit_ceil(static_cast<std::uint64_t>(least))));
      }
      case alignment: {
        // Zero is a multiple of everything.
        const Integer bits = (is_integer ? value.integer : whole(real(value))) | (Integer{1} << 62);
        return Scalar::of(bits & -bits);
      }
      default: return value;
    }
  }

  [[nodiscard]] Integer product(Integer left, Integer right) const {
    Integer result = 0;
    if (__builtin_mul_overflow(left, right, &result)) overflow();
    return result;
  }

  [[nodiscard]] Integer raise(Integer base, Integer exponent) const {
    Integer result = 1;
    for (; exponent > 0; exponent /= 2) {
      if (exponent % 2 != 0) result = product(result, base);
      if (exponent > 1) base = product(base, base);
    }
    return result;
  }

  /// Python rounds the quotient down, so a remainder has the divisor's sign.
  [[nodiscard]] Integer divide_integers(Operation operation, Integer left, Integer right) const {
    check_divisor(right == 0);
    if (right == -1) return operation == modulo ? 0 : product(left, -1);
    if (operation == cdiv) return warptune::cdiv(left, right);
    const Integer remainder = left % right;
    const bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
    if (operation == modulo) return rounded_up ? remainder + right : remainder;
    return (left / right) - (rounded_up ? 1 : 0);
  }

  [[nodiscard]] Integer shift(Operation operation, Integer value, Integer count) const {
    if (count < 0) syntax_.fail("a negative shift");
    if (operation == shift_right) return value >> std::min<Integer>(count, 63);
    if (value != 0 && (count > 63 || (value << count) >> count != value)) overflow();
    return value == 0 ? 0 : value << count;
  }

  [[nodiscard]] Scalar on_integers(Operation operation, Integer left, Integer right) const {
    Integer result = 0;
    switch (operation) {
      case add:
        if (__builtin_add_overflow(left, right, &result)) overflow();
        return Scalar::of(result);
      case subtract:
        if (__builtin_sub_overflow(left, right, &result)) overflow();
        return Scalar::of(result);
      case multiply: return Scalar::of(product(left, right));
      case floor_divide:
      case modulo:
      case cdiv: return Scalar::of(divide_integers(operation, left, right));
      case aligned: return truth(divide_integers(modulo, left, right) == 0);
      case shift_left:
      case shift_right: return Scalar::of(shift(operation, left, right));
      case bit_and: return Scalar::of(left & right);
      case bit_or: return Scalar::of(left | right);
      case bit_xor: return Scalar::of(left ^ right);
      default:
        if (operation == power && right >= 0) return Scalar::of(raise(left, right));
        return on_reals(operation, static_cast<double>(left), static_cast<double>(right));
    }
  }

  [[nodiscard]] Scalar on_reals(Operation operation, double left, double right) const {
    switch (operation) {
      case add: return Scalar::of_real(left + right);
      case subtract: return Scalar::of_real(left - right);
      case multiply: return Scalar::of_real(left * right);
      case divide: check_divisor(right == 0); return Scalar::of_real(left / right);
      case cdiv: check_divisor(right == 0); return Scalar::of(truncate(std::ceil(left / right)));
      case floor_divide:
      case modulo: {
        check_divisor(right == 0);
        double remainder = std::fmod(left, right);
        if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
        return Scalar::of_real(operation == modulo ? remainder : std::round((left - remainder) / right));
      }
      case power: {
        check_divisor(left == 0 && right < 0);
        const double result = std::pow(left, right);
        if (!std::isfinite(result)) syntax_.fail("a power that is not a finite real number");
        return Scalar::of_real(result);
      }
      default: return on_integers(operation, whole(left), whole(right));
    }
  }

  [[nodiscard]] std::partial_ordering order(Scalar left, Scalar right) const {
    if (left.kind == Scalar::Kind::integer && right.kind == Scalar::Kind::integer)
      return left.integer <=> right.integer;
    if (left.kind == Scalar::Kind::text && right.kind == Scalar::Kind::text)
      return left.text->text() <=> right.text->text();
    // long double holds every 64-bit integer, so mixed comparisons are exact, as Python's are.
    const auto wide = [this](Scalar value) -> long double {
      return value.kind == Scalar::Kind::integer ? static_cast<long double>(value.integer) : real(value);
    };
    return wide(left) <=> wide(right);
  }

  [[nodiscard]] bool are_equal(Scalar left, Scalar right) const {
    return (left.kind == Scalar::Kind::text) == (right.kind == Scalar::Kind::text) &&
           std::is_eq(order(left, right));
  }

  [[nodiscard]] Scalar compare(Operation operation, Scalar left, Scalar right) const {
    if (operation == equal || operation == not_equal)
      return truth(are_equal(left, right) == (operation == equal));
    const std::partial_ordering ordering = order(left, right);
    switch (operation) {
      case minimum: return std::is_gt(ordering) ? right : left;
      case maximum: return std::is_lt(ordering) ? right : left;
      case less: return truth(std::is_lt(ordering));
      case less_equal: return truth(std::is_lteq(ordering));
      case greater: return truth(std::is_gt(ordering));
      default: return truth(std::is_gteq(ordering));
    }
  }

  const Syntax& syntax_;
  Syntax::Reader read_;
};

}  // namespace

Scalar Syntax::evaluate(const Node& node, Reader read) const { return Evaluator(*this, read).evaluate(node); }

}  // namespace warptune

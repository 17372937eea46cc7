#include <fmt/format.h>

#include <warptune/error.hpp>
#include <warptune/expression.hpp>

#include "expression/syntax.hpp"
#include "system/suggest.hpp"

namespace warptune {

Scalar Scalar::borrow(const Value& value) {
  if (value.is_real()) return of_real(value.as<double>());
  if (!value.is_text()) return of(value);
  if (const Value number = Value::parse(value.text()); !number.is_text()) return borrow(number);
  Scalar scalar;
  scalar.kind = Kind::text;
  scalar.text = &value;
  return scalar;
}

Value Scalar::to_value() const {
  if (kind == Kind::text) return *text;
  return kind == Kind::integer ? Value(integer) : Value(real);
}

void Syntax::fail(const std::string& problem, const std::string& advice, const std::string& owner) const {
  constexpr std::size_t most_shown = 200;
  const std::string& prefix = origin.empty() ? owner : origin;
  throw ExpressionError(fmt::format("{}{}{} in \"{}{}\"{}", prefix, prefix.empty() ? "" : ": ", problem,
                                    text.substr(0, most_shown), text.size() > most_shown ? "..." : "",
                                    advice));
}

Expression::Expression(const std::string& text, const std::string& origin) {
  auto syntax = std::make_shared<Syntax>();
  syntax->text = text;
  syntax->origin = origin;
  parse(*syntax);
  syntax_ = std::move(syntax);
}

std::string Expression::text() const {
  if (is_constant_) return std::to_string(constant_);
  return syntax_ ? syntax_->text : "";
}

std::vector<std::string> Expression::names() const {
  return syntax_ ? syntax_->names : std::vector<std::string>();
}

Value Expression::evaluate(const Config& values) const {
  if (empty()) throw ExpressionError("an empty expression has no value");
  if (is_constant_) return constant_;
  std::vector<Scalar> operands;
  for (const std::string& name : syntax_->names) {
    const Value* value = values.find(name);
    if (value == nullptr)
      syntax_->fail("unknown name '" + name + "'", suggest(name, names_of(values, &Config::Item::first)));
    operands.push_back(Scalar::borrow(*value));
  }
  return syntax_->evaluate([&](std::uint32_t index) { return operands[index]; }).to_value();
}

}  // namespace warptune

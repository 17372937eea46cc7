#include "spec/t1_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/expression.hpp>

#include "spec/text.hpp"

namespace warptune {
namespace {

using List = std::vector<Value>;

constexpr int deepest = 16;
constexpr std::size_t most_in_list = 65'536;
constexpr std::size_t longest_item = 1024;
/// In characters evaluated or copied.
constexpr std::size_t most_effort = 8'000'000;

/// Finds the lists and their items, and leaves each item to `Expression`.
class ListParser {
 public:
  ListParser(std::string_view python, const std::string& origin, std::size_t& effort)
      : rest_(text::trim(python)), origin_(origin), effort_(effort) {}

  List parse_all() {
    List values = parse_sum();
    if (!rest_.empty()) unexpected("'+' or the end");
    return values;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const { throw FileError(origin_ + ": " + problem); }
  [[noreturn]] void unexpected(std::string_view expected) const {
    fail(fmt::format("expected {} at {}", expected, rest_.empty() ? "the end" : text::quote(rest_)));
  }

  /// The name or the one character that starts at `at`.
  [[nodiscard]] std::string_view token(std::size_t at = 0) const {
    const std::string_view from = rest_.substr(at);
    const auto length = std::ranges::find_if_not(from, text::is_name_letter) - from.begin();
    return from.substr(0, std::max<std::ptrdiff_t>(length, 1));
  }

  bool take(std::string_view wanted) {
    if (token() != wanted) return false;
    rest_ = text::trim(rest_.substr(wanted.size()));
    return true;
  }

  void expect(std::string_view wanted) {
    if (!take(wanted)) unexpected(text::quote(wanted));
  }

  /// Up to the comma, bracket or `for` that ends it.
  Expression take_item() {
    std::size_t at = 0;
    for (int open = 0; at < rest_.size();) {
      const std::string_view next = token(at);
      const bool closes = next == ")" || next == "]";
      if (open == 0 && (closes || next == "," || next == "for")) break;
      if (next == "(" || next == "[") ++open;
      if (closes) --open;
      if (next == "'" || next == "\"") at = std::min(rest_.find(next, at + 1), rest_.size() - 1);
      at += next.size();
    }
    const std::string item(text::trim(rest_.substr(0, at)));
    if (item.empty()) unexpected("a value");
    if (item.size() > longest_item) fail(fmt::format("an item is longer than {} characters", longest_item));
    if (item.find('\\') != std::string::npos)
      fail(text::quote(item) + " has an escape; write the character itself");
    rest_.remove_prefix(at);
    return Expression(item, origin_);
  }

  void spend(std::size_t characters) {
    effort_ += characters + 1;
    if (effort_ > most_effort) fail("the file's lists take too long to compute; write out their values");
  }

  Value evaluate(const Expression& item, const Config& variables = {}) {
    const std::string written = item.text();
    spend(written.size());
    // To an expression these are 1 and 0, but the source must see a bool.
    if (written == "True" || written == "true") return true;
    if (written == "False" || written == "false") return false;
    if (const Value* variable = variables.find(written)) return *variable;
    return item.evaluate(variables);
  }

  void append(List& values, Value value) {
    if (values.size() == most_in_list) fail(fmt::format("a list has more than {} values", most_in_list));
    spend(value.text().size());
    values.push_back(std::move(value));
  }

  List parse_sum() {
    if (++depth_ > deepest) fail(fmt::format("lists nest more than {} deep", deepest));
    List values = parse_term();
    while (take("+")) {
      for (Value& value : parse_term()) append(values, std::move(value));
    }
    --depth_;
    return values;
  }

  List parse_term() {
    if (take("[")) return parse_items("]");
    if (take("(")) return starts_list() ? parse_enclosed() : parse_items(")");
    if (take("range")) return parse_range();
    if (!take("list")) unexpected("a list, as in [1, 2], range(1, 9) or [2**i for i in range(4)],");
    expect("(");
    return starts_list() || token() == "(" ? parse_enclosed() : parse_items(")");
  }

  [[nodiscard]] bool starts_list() const { return token() == "[" || token() == "range" || token() == "list"; }

  List parse_enclosed() {
    List values = parse_sum();
    expect(")");
    return values;
  }

  List parse_items(std::string_view closer) {
    List values;
    while (!take(closer)) {
      if (!values.empty()) expect(",");
      if (take(closer)) break;
      const Expression item = take_item();
      if (values.empty() && take("for")) return parse_comprehension(item, closer);
      append(values, evaluate(item));
    }
    return values;
  }

  List parse_comprehension(const Expression& item, std::string_view closer) {
    const std::string variable(token());
    if (!text::is_name(variable) || variable.size() > longest_item) unexpected("a name");
    expect(variable);
    expect("in");
    const List source = parse_sum();
    const Expression condition = take("if") ? take_item() : Expression(1);
    if (token() == "for") fail("a comprehension can have only one 'for'");
    expect(closer);
    List values;
    for (const Value& value : source) {
      const Config variables{{variable, value}};
      const Value verdict = evaluate(condition, variables);
      if (verdict.is_text() ? !verdict.text().empty() : verdict.as<double>() != 0)
        append(values, evaluate(item, variables));
    }
    return values;
  }

  List parse_range() {
    expect("(");
    const List bounds = parse_items(")");
    if (bounds.empty() || bounds.size() > 3 || !std::ranges::all_of(bounds, &Value::is_integer))
      fail("range takes one to three integers");
    std::int64_t value = bounds.size() > 1 ? bounds[0].as<std::int64_t>() : 0;
    const auto end = bounds[bounds.size() > 1 ? 1 : 0].as<std::int64_t>();
    const std::int64_t step = bounds.size() > 2 ? bounds[2].as<std::int64_t>() : 1;
    if (step == 0) fail("a range's step cannot be 0");
    List values;
    while (step > 0 ? value < end : value > end) {
      append(values, value);
      if (__builtin_add_overflow(value, step, &value)) break;
    }
    return values;
  }

  std::string_view rest_;
  const std::string& origin_;
  std::size_t& effort_;
  int depth_ = 0;
};

}  // namespace

std::vector<Value> evaluate_python_list(std::string_view python, const std::string& origin,
                                        std::size_t& effort) {
  return ListParser(python, origin, effort).parse_all();
}

}  // namespace warptune

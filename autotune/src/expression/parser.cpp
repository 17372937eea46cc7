#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>

#include "expression/syntax.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

using Node = Syntax::Node;
using enum Operation;

// Parsing and evaluating both recurse, so what they are given is bounded.
constexpr int max_nesting = 100;
constexpr std::size_t max_operations = 2000;

struct Operator {
  std::string_view symbol;
  Operation operation;
  /// Higher binds tighter.
  int level = 0;
};

constexpr auto binary_operators = std::to_array<Operator>({
    {"|", bit_or, 0},
    {"^", bit_xor, 1},
    {"&", bit_and, 2},
    {"<<", shift_left, 3},
    {">>", shift_right, 3},
    {"+", add, 4},
    {"-", subtract, 4},
    {"*", multiply, 5},
    {"/", divide, 5},
    {"//", floor_divide, 5},
    {"%", modulo, 5},
});
constexpr auto comparisons = std::to_array<Operator>({
    {"<", less},
    {"<=", less_equal},
    {">", greater},
    {">=", greater_equal},
    {"==", equal},
    {"!=", not_equal},
});
constexpr auto unary_operators =
    std::to_array<Operator>({{"-", negate}, {"+", identity}, {"~", invert}, {"!", logical_not}});

struct Function {
  std::string_view name;
  Operation operation;
  /// 0 for one or more.
  std::size_t arity;
};

constexpr auto functions = std::to_array<Function>({
    {"cdiv", cdiv, 2},
    {"pow2", pow2, 1},
    {"alignment", alignment, 1},
    {"min", minimum, 0},
    {"max", maximum, 0},
    {"abs", absolute, 1},
    {"int", to_integer, 1},
    {"float", to_real, 1},
    {"aligned", aligned, 2},
    {"exact", exact, 1},
});

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_space(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; }
bool starts_name(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class Parser {
 public:
  explicit Parser(Syntax& syntax) : syntax_(syntax), rest_(syntax.text) { advance(); }

  Node parse_all() {
    Node root = parse_conditional();
    if (!token_.empty()) unexpected();
    return root;
  }

 private:
  // Tokens

  [[nodiscard]] std::size_t token_length() const {
    if (rest_[0] == '"' || rest_[0] == '\'') {
      const std::size_t end = rest_.find(rest_[0], 1);
      if (end == std::string_view::npos) syntax_.fail("a string that never ends");
      return end + 1;
    }
    const bool is_number = is_digit(rest_[0]) || (rest_[0] == '.' && rest_.size() > 1 && is_digit(rest_[1]));
    if (is_number || starts_name(rest_[0])) {
      const bool is_decimal = is_number && !rest_.starts_with("0x") && !rest_.starts_with("0X");
      std::size_t length = 1;
      for (; length < rest_.size(); ++length) {
        const char letter = rest_[length];
        const bool signs_exponent =
            is_decimal && (letter == '+' || letter == '-') && (rest_[length - 1] | 0x20) == 'e';
        const bool indexes = !is_number && (letter == '[' || (letter == ']' && open_brackets(length) > 0)) &&
                             rest_.substr(0, length) != "in";
        if (!starts_name(letter) && !is_digit(letter) && letter != '.' && !signs_exponent && !indexes) break;
      }
      return length;
    }
    constexpr std::array<std::string_view, 10> pairs{
        "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    return std::ranges::count(pairs, rest_.substr(0, 2)) != 0 ? 2 : 1;
  }

  /// A path such as "p.size[1]" is one name.
  [[nodiscard]] std::ptrdiff_t open_brackets(std::size_t length) const {
    const std::string_view name = rest_.substr(0, length);
    return std::ranges::count(name, '[') - std::ranges::count(name, ']');
  }

  void advance() {
    rest_.remove_prefix(std::ranges::find_if_not(rest_, is_space) - rest_.begin());
    token_ = rest_.substr(0, rest_.empty() ? 0 : token_length());
    rest_.remove_prefix(token_.size());
  }

  /// Each token is tried against dozens, and its first letter rules out nearly all.
  [[nodiscard]] bool is_at(std::string_view token) const {
    return token_.size() == token.size() && token_[0] == token[0] && token_ == token;
  }

  bool take(std::string_view token) {
    if (!is_at(token)) return false;
    advance();
    return true;
  }

  const Operator* take_one_of(std::span<const Operator> operators, int min_level = 0) {
    const auto found =
        std::ranges::find_if(operators, [&](const Operator& each) { return is_at(each.symbol); });
    if (found == operators.end() || found->level < min_level) return nullptr;
    advance();
    return &*found;
  }

  void expect(std::string_view token) {
    if (!take(token)) unexpected(fmt::format("; expected '{}'", token));
  }

  [[noreturn]] void unexpected(std::string advice = {}) const {
    if (token_ == "=") advice = "; compare with '=='";
    if (token_ == "?") advice = "; write 'a if condition else b'";
    syntax_.fail(token_.empty() ? "an unexpected end" : fmt::format("an unexpected '{}'", token_), advice);
  }

  // Grammar, from the loosest binding to the tightest

  template <class... Operands>
  Node make(Operation operation, Operands... operands) {
    if (++operations_ > max_operations) syntax_.fail("too many operations");
    Node node{.operation = operation};
    node.operands.reserve(sizeof...(operands));
    (node.operands.push_back(std::move(operands)), ...);
    return node;
  }

  Node nested(Node (Parser::*rule)()) {
    if (++nesting_ > max_nesting) syntax_.fail("too much nesting");
    Node node = (this->*rule)();
    --nesting_;
    return node;
  }

  Node parse_conditional() {
    Node value = parse_or();
    if (!take("if")) return value;
    Node condition = parse_or();
    expect("else");
    return make(conditional, std::move(condition), std::move(value), nested(&Parser::parse_conditional));
  }

  Node parse_or() {
    Node left = parse_and();
    while (take("or") || take("||")) left = make(logical_or, std::move(left), parse_and());
    return left;
  }

  Node parse_and() {
    Node left = parse_not();
    while (take("and") || take("&&")) left = make(logical_and, std::move(left), parse_not());
    return left;
  }

  Node parse_not() {
    return take("not") ? make(logical_not, nested(&Parser::parse_not)) : parse_comparison();
  }

  /// "a < b < c" is "a < b and b < c".
  Node parse_comparison() {
    Node left = parse_binary(0);
    if (token_ == "in" || token_ == "not") return parse_membership(std::move(left));
    const Operator* comparison = take_one_of(comparisons);
    if (comparison == nullptr) return left;
    Node chain = make(comparison->operation, std::move(left), parse_binary(0));
    for (Node previous = chain.operands[1]; (comparison = take_one_of(comparisons)) != nullptr;) {
      operations_ += size(previous);
      Node link = make(comparison->operation, std::move(previous), parse_binary(0));
      previous = link.operands[1];
      chain = make(logical_and, std::move(chain), std::move(link));
    }
    return chain;
  }

  static std::size_t size(const Node& node) {
    std::size_t total = 1;
    for (const Node& operand : node.operands) total += size(operand);
    return total;
  }

  Node parse_membership(Node value) {
    const bool negated = take("not");
    expect("in");
    Node test = make(member, std::move(value));
    const bool round = take("(");
    if (!round) expect("[");
    for (Node& item : parse_list(round ? ")" : "]")) test.operands.push_back(std::move(item));
    return negated ? make(logical_not, std::move(test)) : test;
  }

  Node parse_binary(int min_level) {
    Node left = parse_unary();
    while (const Operator* found = take_one_of(binary_operators, min_level)) {
      left = make(found->operation, std::move(left), parse_binary(found->level + 1));
    }
    return left;
  }

  Node parse_unary() {
    if (const Operator* found = take_one_of(unary_operators))
      return make(found->operation, nested(&Parser::parse_unary));
    Node base = parse_atom();
    return take("**") ? make(power, std::move(base), nested(&Parser::parse_unary)) : base;
  }

  Node parse_atom() {
    if (take("(")) {
      Node inner = nested(&Parser::parse_conditional);
      expect(")");
      return inner;
    }
    const std::string_view token = token_;
    constexpr std::array<std::string_view, 6> keywords{"and", "or", "not", "if", "else", "in"};
    const bool is_string = token.starts_with('"') || token.starts_with('\'');
    const bool is_number = !token.empty() && (is_digit(token[0]) || (token[0] == '.' && token.size() > 1));
    const bool is_name = !token.empty() && starts_name(token[0]) && std::ranges::count(keywords, token) == 0;
    if (!is_string && !is_number && !is_name) unexpected();
    advance();
    if (is_string) return make_literal(std::string(token.substr(1, token.size() - 2)));
    if (is_number) return make_literal(parse_number(token));
    if (token == "True" || token == "true") return make_literal(1);
    if (token == "False" || token == "false") return make_literal(0);
    return take("(") ? parse_call(token) : make_variable(token);
  }

  std::vector<Node> parse_list(std::string_view closer) {
    std::vector<Node> items;
    while (token_ != closer) {
      items.push_back(nested(&Parser::parse_conditional));
      if (!take(",")) break;
    }
    expect(closer);
    return items;
  }

  Node parse_call(std::string_view name) {
    const auto* function = std::ranges::find(functions, name, &Function::name);
    if (function == functions.end()) {
      syntax_.fail(fmt::format("unknown function '{}'", name),
                   suggest(name, names_of(functions, &Function::name)));
    }
    std::vector<Node> arguments = parse_list(")");
    if (function->arity != 0 ? arguments.size() != function->arity : arguments.empty()) {
      syntax_.fail(
          fmt::format("{} is given {} argument(s)", name, arguments.size()),
          function->arity != 0 ? fmt::format("; it takes {}", function->arity) : "; it takes one or more");
    }
    Node result = std::move(arguments[0]);
    if (function->arity == 1) return make(function->operation, std::move(result));
    for (Node& next : std::span(arguments).subspan(1))
      result = make(function->operation, std::move(result), std::move(next));
    return result;
  }

  [[nodiscard]] Value parse_number(std::string_view token) const {
    std::string digits(token);
    std::erase(digits, '_');
    const std::size_t radix = digits.size() > 2 && digits[0] == '0'
                                  ? std::string_view("xXoObB").find(digits[1])
                                  : std::string_view::npos;
    const int base = radix != std::string_view::npos ? std::array{16, 8, 2}[radix / 2] : 10;
    const char* end = digits.data() + digits.size();
    std::int64_t integer = 0;
    double real = 0;
    const bool is_real = base == 10 && digits.find_first_of(".eE") != std::string::npos;
    const auto [stop, error] =
        is_real ? std::from_chars(digits.data(), end, real)
                : std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, integer, base);
    if (stop != end) syntax_.fail(fmt::format("'{}' is not a number", token));
    if (error != std::errc()) syntax_.fail(fmt::format("{} overflows", token));
    return is_real ? Value(real) : Value(integer);
  }

  Node make_literal(Value value) {
    Node node = make(literal);
    node.index = syntax_.literals.size();
    syntax_.literals.push_back(std::move(value));
    return node;
  }

  Node make_variable(std::string_view name) {
    Node node = make(variable);
    node.index = std::ranges::find(syntax_.names, name) - syntax_.names.begin();
    if (node.index == syntax_.names.size()) syntax_.names.emplace_back(name);
    return node;
  }

  Syntax& syntax_;
  std::string_view rest_;
  std::string_view token_;
  int nesting_ = 0;
  std::size_t operations_ = 0;
};

}  // namespace

void parse(Syntax& syntax) { syntax.root = Parser(syntax).parse_all(); }

}  // namespace warptune

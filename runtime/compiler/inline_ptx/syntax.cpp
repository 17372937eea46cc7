#include "syntax.hpp"

#include <llvm/ADT/StringExtras.h>

#include <array>
#include <bit>

namespace warptune::ptx {
namespace {

std::string without_comments(llvm::StringRef source) {
  std::string text;
  while (!source.empty()) {
    if (source.starts_with("//")) {
      source = source.substr(source.find('\n'));
    } else if (source.consume_front("/*")) {
      source = source.split("*/").second;
      text += ' ';
    } else {
      text += source.front();
      source = source.drop_front();
    }
  }
  return text;
}

bool is_name_character(char character) {
  return llvm::isAlnum(character) || llvm::StringRef("_$%").contains(character);
}

struct BinaryOperator {
  llvm::StringLiteral spelling;
  int precedence;
  std::uint64_t (*apply)(std::uint64_t, std::uint64_t);
};

constexpr std::array<BinaryOperator, 8> binary_operators{{
    {"|", 1, [](std::uint64_t a, std::uint64_t b) { return a | b; }},
    {"^", 2, [](std::uint64_t a, std::uint64_t b) { return a ^ b; }},
    {"&", 3, [](std::uint64_t a, std::uint64_t b) { return a & b; }},
    {"<<", 4, [](std::uint64_t a, std::uint64_t b) { return a << (b % 64); }},
    {">>", 4,
     [](std::uint64_t a, std::uint64_t b) {
       return static_cast<std::uint64_t>(static_cast<std::int64_t>(a) >> (b % 64));
     }},
    {"+", 5, [](std::uint64_t a, std::uint64_t b) { return a + b; }},
    {"-", 5, [](std::uint64_t a, std::uint64_t b) { return a - b; }},
    {"*", 6, [](std::uint64_t a, std::uint64_t b) { return a * b; }},
}};

/// Reads one instruction, without its semicolon.
class InstructionParser {
 public:
  explicit InstructionParser(llvm::StringRef text) : rest_(text) {}

  void parse_into(Statement& statement) {
    if (accept("@")) statement.guard = named();
    statement.opcode = accept(".") ? "." + word() : word();
    if (statement.opcode == ".pragma") return;
    while (accept(".")) {
      std::string modifier = word();
      while (rest_.consume_front("::")) modifier += "::" + word();
      statement.modifiers.push_back(std::move(modifier));
    }
    if (rest_.empty()) return;
    do {
      statement.operands.push_back(operand());
      if (statement.opcode == ".reg" && accept("<")) number_last(statement.operands);
    } while (accept(","));
    if (!rest_.empty()) throw Untranslatable();
  }

 private:
  bool accept(llvm::StringRef token) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(token);
  }

  void expect(llvm::StringRef token) {
    if (!accept(token)) throw Untranslatable();
  }

  std::string word() {
    rest_ = rest_.ltrim();
    const llvm::StringRef found = rest_.take_while(is_name_character);
    if (found.empty()) throw Untranslatable();
    rest_ = rest_.drop_front(found.size());
    return found.str();
  }

  /// `r<3>` declares r0, r1 and r2.
  void number_last(std::vector<Operand>& names) {
    const std::string stem = names.back().name;
    names.pop_back();
    const std::uint64_t count = unary();
    expect(">");
    if (count > 65536) throw Untranslatable();
    for (std::uint64_t index = 0; index < count; ++index)
      names.push_back({.name = stem + std::to_string(index)});
  }

  Operand named() {
    Operand result{.negated = accept("!")};
    result.name = word();
    if (rest_.consume_front(".")) result.name += "." + word();
    return result;
  }

  Operand list(Operand::Kind kind, llvm::StringRef separator, llvm::StringRef end) {
    Operand result{.kind = kind};
    do {
      result.parts.push_back(scalar());
      // The offset of `[a-4]` keeps its sign.
    } while (accept(separator) || rest_.starts_with("-"));
    expect(end);
    return result;
  }

  Operand operand() {
    if (accept("{")) return list(Operand::Kind::vector, ",", "}");
    if (accept("[")) return list(Operand::Kind::address, "+", "]");
    Operand first = scalar();
    if (!accept("|")) return first;
    return {.kind = Operand::Kind::pair, .parts = {std::move(first), named()}};
  }

  Operand scalar() {
    rest_ = rest_.ltrim();
    if (rest_.empty()) throw Untranslatable();
    if (rest_.front() == '!' || (is_name_character(rest_.front()) && !llvm::isDigit(rest_.front())))
      return named();
    if (const std::optional<double> value = real()) return {.kind = Operand::Kind::real, .real = *value};
    return {.kind = Operand::Kind::integer, .integer = static_cast<std::int64_t>(expression(0))};
  }

  /// `0f` and `0d` start the bits of a float and of a double.
  std::optional<double> real() {
    llvm::StringRef text = rest_;
    const bool is_negative = text.consume_front("-");
    std::uint64_t bits = 0;
    double value = 0;
    if (text.consume_front_insensitive("0f") && !text.consumeInteger(16, bits)) {
      value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if (text.consume_front_insensitive("0d") && !text.consumeInteger(16, bits)) {
      value = std::bit_cast<double>(bits);
    } else {
      const llvm::StringRef digits = text.substr(0, text.find_first_not_of("0123456789.eE+-"));
      if (digits.find_first_of(".eE") == llvm::StringRef::npos || digits.getAsDouble(value)) return {};
      text = text.drop_front(digits.size());
    }
    rest_ = text;
    return is_negative ? -value : value;
  }

  std::uint64_t expression(int above) {
    std::uint64_t value = unary();
    while (true) {
      const auto* next = llvm::find_if(binary_operators, [&](const BinaryOperator& each) {
        return each.precedence > above && rest_.ltrim().starts_with(each.spelling);
      });
      if (next == binary_operators.end()) return value;
      expect(next->spelling);
      value = next->apply(value, expression(next->precedence));
    }
  }

  std::uint64_t unary() {
    if (accept("-")) return -unary();
    if (accept("~")) return ~unary();
    std::uint64_t value = 0;
    if (accept("(")) {
      value = expression(0);
      expect(")");
    } else if (llvm::StringRef(word()).rtrim("uU").getAsInteger(0, value)) {
      throw Untranslatable();
    }
    return value;
  }

  llvm::StringRef rest_;
};

Statement parse_instruction(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  Statement statement{.text = llvm::join(words, " ")};
  try {
    InstructionParser(text.trim()).parse_into(statement);
  } catch (const Untranslatable&) {
    statement.kind = Statement::Kind::malformed;
  }
  return statement;
}

}  // namespace

std::vector<Statement> parse(llvm::StringRef source) {
  const std::string text = without_comments(source);
  std::vector<Statement> statements;
  for (llvm::StringRef rest = text; !(rest = rest.ltrim(" \t\n\r;")).empty();) {
    const llvm::StringRef name = rest.take_while(is_name_character);
    if (rest.consume_front("{")) {
      statements.push_back({.kind = Statement::Kind::open_scope});
    } else if (rest.consume_front("}")) {
      statements.push_back({.kind = Statement::Kind::close_scope});
    } else if (rest.drop_front(name.size()).ltrim().starts_with(":")) {
      statements.push_back({.kind = Statement::Kind::label, .text = name.str()});
      rest = rest.split(':').second;
    } else {
      statements.push_back(parse_instruction(rest.split(';').first));
      rest = rest.split(';').second;
    }
  }
  return statements;
}

}  // namespace warptune::ptx

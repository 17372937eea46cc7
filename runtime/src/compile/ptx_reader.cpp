#include <algorithm>
#include <cctype>
#include <charconv>
#include <warptune/error.hpp>

#include "compile/ready_made.hpp"

namespace warptune {
namespace {

/// Words, numbers, directives, strings and single punctuation marks, with comments left out.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    if (rest_.empty()) return {};
    std::size_t length = 1;
    if (rest_[0] == '"') {
      length = std::min(rest_.find('"', 1), rest_.size() - 1) + 1;
    } else if (is_word(rest_[0]) || rest_[0] == '.') {
      while (length < rest_.size() && is_word(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }
  [[nodiscard]] std::string_view peek() const { return Tokens(*this).next(); }

 private:
  static bool is_word(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '$' || letter == '%';
  }
  void skip_past(std::string_view end) {
    const std::size_t found = rest_.find(end, 2);
    rest_.remove_prefix(found == std::string_view::npos ? rest_.size() : found + end.size());
  }
  void skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        skip_past("\n");
      } else if (rest_.starts_with("/*")) {
        skip_past("*/");
      } else if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
        rest_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  std::string_view rest_;
};

/// 0 unless the token is a decimal number.
std::size_t to_number(std::string_view token) {
  std::uint32_t number = 0;
  std::from_chars(token.data(), token.data() + token.size(), number);
  return number;
}

/// Reads such as ".align 16 .b8 name[32]" or ".u64 .ptr .align 1 name", after the state space.
Parameter read_declaration(Tokens& tokens) {
  Parameter declared;
  std::size_t lanes = 1;
  std::string_view token = tokens.next();
  for (bool of_target = false; token.starts_with('.'); token = tokens.next()) {
    const std::size_t number = to_number(token.substr(std::min<std::size_t>(2, token.size())));
    if (token == ".ptr") {
      of_target = true;
    } else if (token == ".align") {
      const std::size_t alignment = to_number(tokens.next());
      if (!of_target) declared.alignment = std::max(declared.alignment, alignment);
    } else if (number != 0 && token[1] == 'v') {
      lanes = number;
    } else if (number != 0) {
      declared.size = number / 8;
    }
  }
  declared.name = token;
  declared.size *= lanes;
  declared.alignment = std::max(declared.alignment, declared.size);
  while (tokens.peek() == "[") {
    tokens.next();
    declared.size *= to_number(tokens.next());
    if (tokens.peek() == "]") tokens.next();
  }
  return declared;
}

/// Reads such as "128, 2".
std::array<int, 3> read_block(Tokens& tokens) {
  std::array<int, 3> block{1, 1, 1};
  for (int& axis : block) {
    axis = static_cast<int>(to_number(tokens.next()));
    if (tokens.peek() != ",") break;
    tokens.next();
  }
  return block;
}

ImageContents::Kernel read_entry(Tokens& tokens) {
  ImageContents::Kernel kernel{.symbol = std::string(tokens.next()), .parameters = {}};
  if (tokens.peek() != "(") return kernel;
  for (std::string_view token = tokens.next(); token != ")"; token = tokens.next()) {
    if (token.empty()) throw CompileError("the PTX ends inside the parameters of " + kernel.symbol);
    if (token != ".param") continue;
    kernel.parameters.push_back(read_declaration(tokens));
    if (kernel.parameters.back().size == 0) {
      throw CompileError("the PTX gives no size for the parameter " + kernel.parameters.back().name);
    }
  }
  return kernel;
}

}  // namespace

bool is_ptx(std::string_view text) { return Tokens(text).next() == ".version"; }

ImageContents read_ptx(std::string_view text) {
  ImageContents contents;
  Tokens tokens(text);
  int depth = 0;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    depth += static_cast<int>(token == "{" || token == "(") - static_cast<int>(token == "}" || token == ")");
    if (depth != 0) continue;
    if (token == ".target") {
      contents.arch = tokens.next();
    } else if (token == ".entry") {
      contents.kernels.push_back(read_entry(tokens));
    } else if (token == ".reqntid" && !contents.kernels.empty()) {
      contents.kernels.back().required_block = read_block(tokens);
    } else if (token == ".maxntid" && !contents.kernels.empty()) {
      contents.kernels.back().largest_block = read_block(tokens);
    } else if (token == ".global" || token == ".const") {
      const Parameter declared = read_declaration(tokens);
      // Names with a dollar sign are a compiler's own, such as string literals.
      if (declared.size == 0 || declared.name.find('$') != std::string::npos) continue;
      contents.variables.push_back(
          {.declaration = declared, .symbol = declared.name, .kernel_may_write = token == ".global"});
    }
  }
  return contents;
}

}  // namespace warptune

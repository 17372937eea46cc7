#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>

namespace warptune {

namespace detail {
struct Syntax;
}

/// A formula over named values, with Python's syntax and meaning. Keys, constraints, grids and sizes are all
/// expressions. Parsed when constructed, and cheap to copy.
class WARPTUNE_API Expression {
 public:
  /// No expression: an option that was left out.
  Expression() = default;
  /// `origin`, such as "gemm.toml:7", starts its error messages. Explicit, or a list of two would become one.
  explicit Expression(const std::string& text, const std::string& origin);
  Expression(const std::string& text) : Expression(text, std::string()) {}
  Expression(const char* text) : Expression(std::string(text)) {}
  /// A constant. Allocates nothing, so it can be made for each call.
  template <std::integral T>
  Expression(T constant) : constant_(Value(constant)), is_constant_(true) {}

  [[nodiscard]] bool empty() const { return !is_constant_ && !syntax_; }
  [[nodiscard]] std::string text() const;
  /// The names that it reads, in order of first use.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Value evaluate(const Config& values = {}) const;

 private:
  friend detail::Syntax;

  std::shared_ptr<const detail::Syntax> syntax_;
  std::int64_t constant_ = 0;
  bool is_constant_ = false;
};

}  // namespace warptune

#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace warptune::ptx {

/// A statement that cannot be translated. The message says why, unless the instruction itself is the reason.
struct Untranslatable : std::runtime_error {
  explicit Untranslatable(const std::string& reason = "") : std::runtime_error(reason) {}
};

struct Operand {
  /// A vector is `{a, b}`, an address `[a + b]`, and a pair `d|p`. Those three have `parts`.
  enum class Kind : std::uint8_t { name, integer, real, vector, address, pair };

  Kind kind = Kind::name;
  std::string name{};
  /// `!p`
  bool negated = false;
  std::int64_t integer = 0;
  double real = 0;
  std::vector<Operand> parts{};
};

struct Statement {
  /// A directive, such as `.reg`, counts as an instruction.
  enum class Kind : std::uint8_t { instruction, label, open_scope, close_scope, malformed };

  Kind kind = Kind::instruction;
  /// As it was written, or a label's name.
  std::string text{};
  std::optional<Operand> guard{};
  std::string opcode{};
  std::vector<std::string> modifiers{};
  std::vector<Operand> operands{};
};

std::vector<Statement> parse(llvm::StringRef source);

}  // namespace warptune::ptx

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace llvm {
class InlineAsm;
}

namespace warptune {

struct PtxInstruction {
  /// With its qualifiers, such as "ld.global.f32".
  std::string opcode;
  /// Without spaces. Brackets, braces and parentheses keep what they hold together: "[%rd1,{%r1,%r2}]".
  std::vector<std::string> operands;

  /// The opcode without its qualifiers.
  [[nodiscard]] std::string_view name() const { return std::string_view(opcode).substr(0, opcode.find('.')); }
  /// Whether it only computes, and involves neither memory, the carry flag nor another thread.
  [[nodiscard]] bool is_arithmetic() const;
};

/// The instructions of a function's body or of an inline statement, without their labels and predicates.
std::vector<PtxInstruction> ptx_instructions(std::string_view text);

/// The registers, variables and inline operands ("$1") that an operand names, in order.
std::vector<std::string> ptx_names(std::string_view operand);

/// What an inline statement's text calls the argument at `position`, such as "$2". It numbers its outputs
/// first, and names an input that is tied to one by that output's number.
std::string inline_operand_name(const llvm::InlineAsm& assembly, unsigned position);

}  // namespace warptune

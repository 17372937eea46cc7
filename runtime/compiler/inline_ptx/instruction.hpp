#pragma once

#include <llvm/IR/IRBuilder.h>

#include "registers.hpp"
#include "syntax.hpp"
#include "types.hpp"

namespace warptune::ptx {

using Builder = llvm::IRBuilder<>;
using llvm::Value;
using Values = llvm::ArrayRef<Value*>;

/// Calls the function of runtime/compiler/host that is named "warptune_cpu_" and `name`.
Value* call_builtin(Builder& builder, const llvm::Twine& name, llvm::Type* result, Values arguments = {});

/// Element `index` of an integer that holds elements of `bits`, the first in its lowest bits.
Value* element_of(Builder& builder, Value* packed, unsigned bits, unsigned index);
Value* pack(Builder& builder, Values elements);

/// One instruction while it is lowered. Its values are integers of their type's width. Each modifier must be
/// taken and each operand used, so that no form is silently given another's meaning.
class Instruction {
 public:
  Instruction(const Statement& statement, const Registers& registers, Builder& builder, bool is_volatile)
      : statement_(&statement),
        registers_(&registers),
        builder_(&builder),
        modifiers_(statement.modifiers.begin(), statement.modifiers.end()),
        is_volatile_(is_volatile) {}

  [[nodiscard]] Builder& builder() const { return *builder_; }
  [[nodiscard]] llvm::StringRef opcode() const { return statement_->opcode; }
  [[nodiscard]] bool is_one_of(std::initializer_list<llvm::StringRef> opcodes) const {
    return llvm::is_contained(opcodes, opcode());
  }
  [[nodiscard]] bool is_volatile() const { return is_volatile_; }

  bool take(llvm::StringRef modifier) { return !take_any({modifier}).empty(); }
  /// Empty if it has none of them.
  llvm::StringRef take_any(std::initializer_list<llvm::StringRef> modifiers);
  llvm::StringRef take_one(std::initializer_list<llvm::StringRef> modifiers);
  void take_all_starting(llvm::StringRef prefix);
  Type take_type();
  [[nodiscard]] bool has_floating_type() const;
  /// For an instruction that has no effect on the CPU.
  void take_everything();

  [[nodiscard]] std::size_t operand_count() const { return statement_->operands.size(); }
  const Operand& operand(std::size_t index);
  /// The destination's two parts. The second is a sink if it is no pair.
  std::pair<Operand, Operand> destinations();

  Value* read(std::size_t index, Type type) { return read(operand(index), type); }
  [[nodiscard]] Value* read(const Operand& source, Type type) const;
  /// Sets the first operand. A wider register gets the value extended.
  void write(Value* value, bool is_signed = false) { write(operand(0), value, is_signed); }
  void write(const Operand& target, Value* value, bool is_signed = false) const;

  /// Sets the first operand, element by element, to a function of the `count` operands after it.
  void map_elements(Type type, unsigned count, llvm::function_ref<Value*(Values)> function);

  /// Throws if a modifier or an operand is left.
  void check_finished() const;

 private:
  [[nodiscard]] Value* read_register(const std::string& name) const;

  const Statement* statement_;
  const Registers* registers_;
  Builder* builder_;
  std::vector<llvm::StringRef> modifiers_;
  std::size_t operands_used_ = 0;
  bool is_volatile_;
};

// Each lowers one family, and returns false for an instruction that is not of it.
bool lower_integer(Instruction& instruction);
bool lower_simd(Instruction& instruction);
bool lower_bits(Instruction& instruction);
bool lower_floating(Instruction& instruction);
bool lower_comparison(Instruction& instruction);
bool lower_conversion(Instruction& instruction);
bool lower_memory(Instruction& instruction);
bool lower_threads(Instruction& instruction);

}  // namespace warptune::ptx

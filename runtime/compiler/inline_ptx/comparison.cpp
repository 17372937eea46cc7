// Comparisons and selections.

#include "comparison.hpp"

#include <llvm/ADT/StringSwitch.h>

#include "reals.hpp"

namespace warptune::ptx {
namespace {

using Condition = llvm::CmpInst::Predicate;

Condition take_floating_condition(Instruction& instruction) {
  llvm::StringRef name = instruction.take_one(
      {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
  const bool is_unordered = name.consume_back("u");
  const auto condition = llvm::StringSwitch<Condition>(name)
                             .Case("eq", Condition::FCMP_OEQ)
                             .Case("ne", Condition::FCMP_ONE)
                             .Case("lt", Condition::FCMP_OLT)
                             .Case("le", Condition::FCMP_OLE)
                             .Case("gt", Condition::FCMP_OGT)
                             .Case("ge", Condition::FCMP_OGE)
                             .Case("num", Condition::FCMP_ORD)
                             .Default(Condition::FCMP_UNO);
  return is_unordered ? llvm::CmpInst::getUnorderedPredicate(condition) : condition;
}

/// One truth for each element of the two sources.
std::vector<Value*> compare_elements(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const Reals reals(instruction);
  const Condition condition = type.is_floating() ? take_floating_condition(instruction)
                                                 : take_integer_condition(instruction, type.is_signed());
  std::vector<Value*> truths(type.elements);
  for (unsigned element = 0; element < type.elements; ++element) {
    const auto source = [&](std::size_t index) {
      Value* bits = element_of(builder, instruction.read(index, type), type.bits, element);
      return type.is_floating() ? reals.from_bits(bits, type) : bits;
    };
    truths[element] = builder.CreateCmp(condition, source(1), source(2));
  }
  return truths;
}

/// `.and`, `.or` and `.xor` join a last operand to each truth.
void join_predicate(Instruction& instruction, std::vector<Value*>& truths) {
  const llvm::StringRef name = instruction.take_any({"and", "or", "xor"});
  if (name.empty()) return;
  const auto operation = llvm::StringSwitch<llvm::Instruction::BinaryOps>(name)
                             .Case("and", llvm::Instruction::And)
                             .Case("or", llvm::Instruction::Or)
                             .Default(llvm::Instruction::Xor);
  for (Value*& truth : truths)
    truth = instruction.builder().CreateBinOp(operation, truth, instruction.read(3, predicate));
}

void lower_setp(Instruction& instruction) {
  std::vector<Value*> truths = compare_elements(instruction, instruction.take_type());
  if (truths.size() == 1) truths.push_back(instruction.builder().CreateNot(truths[0]));
  join_predicate(instruction, truths);
  const auto [first, second] = instruction.destinations();
  instruction.write(first, truths[0]);
  instruction.write(second, truths[1]);
}

/// Truth is 1.0 as a float, and all ones as an integer.
void lower_set(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const Type result = instruction.take_type();
  std::vector<Value*> truths = compare_elements(instruction, instruction.take_type());
  join_predicate(instruction, truths);
  const unsigned bits = result.total_bits() / truths.size();
  if (bits == 0 || (result.is_floating() && bits != result.bits)) throw Untranslatable();
  const llvm::APInt one = result.is_floating()
                              ? llvm::APInt::getBitsSet(bits, bits - 1 - result.exponent_bits, bits - 2)
                              : llvm::APInt::getAllOnes(bits);
  for (Value*& truth : truths)
    truth = builder.CreateSelect(truth, builder.getInt(one), builder.getIntN(bits, 0));
  instruction.write(pack(builder, truths));
}

void lower_selection(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const Type type = instruction.take_type();
  const Type selector = instruction.opcode() == "selp" ? predicate : instruction.take_type();
  Value* takes_first = instruction.read(3, selector);
  if (selector.is_floating()) {
    Value* value = Reals(instruction).from_bits(takes_first, selector);
    takes_first = builder.CreateFCmpOGE(value, llvm::ConstantFP::get(value->getType(), 0));
  } else if (selector.bits != 1) {
    takes_first = builder.CreateIsNotNeg(takes_first);
  }
  instruction.write(builder.CreateSelect(takes_first, instruction.read(1, type), instruction.read(2, type)));
}

void lower_testp(Instruction& instruction) {
  const Type type = instruction.take_type();
  if (!type.is_floating()) throw Untranslatable();
  const auto classes =
      llvm::StringSwitch<llvm::FPClassTest>(
          instruction.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}))
          .Case("finite", llvm::fcFinite)
          .Case("infinite", llvm::fcInf)
          .Case("number", llvm::fcFinite | llvm::fcInf)
          .Case("notanumber", llvm::fcNan)
          .Case("normal", llvm::fcNormal | llvm::fcZero)
          .Default(llvm::fcSubnormal);
  instruction.write(instruction.builder().createIsFPClass(
      Reals(instruction).from_bits(instruction.read(1, type), type), classes));
}

}  // namespace

llvm::CmpInst::Predicate take_integer_condition(Instruction& instruction, bool is_signed) {
  return llvm::StringSwitch<Condition>(
             instruction.take_one({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}))
      .Case("eq", Condition::ICMP_EQ)
      .Case("ne", Condition::ICMP_NE)
      .Case("lt", is_signed ? Condition::ICMP_SLT : Condition::ICMP_ULT)
      .Case("le", is_signed ? Condition::ICMP_SLE : Condition::ICMP_ULE)
      .Case("gt", is_signed ? Condition::ICMP_SGT : Condition::ICMP_UGT)
      .Case("ge", is_signed ? Condition::ICMP_SGE : Condition::ICMP_UGE)
      .Case("lo", Condition::ICMP_ULT)
      .Case("ls", Condition::ICMP_ULE)
      .Case("hi", Condition::ICMP_UGT)
      .Default(Condition::ICMP_UGE);
}

bool lower_comparison(Instruction& instruction) {
  if (instruction.opcode() == "setp") {
    lower_setp(instruction);
  } else if (instruction.opcode() == "set") {
    lower_set(instruction);
  } else if (instruction.is_one_of({"selp", "slct"})) {
    lower_selection(instruction);
  } else if (instruction.opcode() == "testp") {
    lower_testp(instruction);
  } else {
    return false;
  }
  return true;
}

}  // namespace warptune::ptx

// Integer arithmetic.

#include "instruction.hpp"

namespace warptune::ptx {
namespace {

Value* doubled_in_width(Builder& builder, Value* value, bool is_signed) {
  return builder.CreateIntCast(value, value->getType()->getExtendedType(), is_signed);
}

/// `a + b` for add, sub, mad and their forms with a carry. The flag belongs to the thread, because a chain
/// may span asm statements and functions. As on a GPU, a subtraction adds the complement and one.
Value* sum_with_carry(Instruction& instruction, Value* a, Value* b) {
  Builder& builder = instruction.builder();
  const bool subtracts = instruction.opcode().starts_with("sub");
  if (instruction.take("sat"))
    return builder.CreateBinaryIntrinsic(subtracts ? llvm::Intrinsic::ssub_sat : llvm::Intrinsic::sadd_sat, a,
                                         b);
  Value* carry = instruction.opcode().ends_with("c") ? call_builtin(builder, "carry", builder.getInt32Ty())
                                                     : builder.getInt32(subtracts ? 1 : 0);
  Value* sum = builder.CreateAdd(doubled_in_width(builder, a, false),
                                 doubled_in_width(builder, subtracts ? builder.CreateNot(b) : b, false));
  sum = builder.CreateAdd(sum, builder.CreateZExtOrTrunc(carry, sum->getType()));
  const unsigned bits = a->getType()->getIntegerBitWidth();
  if (instruction.take("cc")) {
    call_builtin(builder, "set_carry", builder.getVoidTy(),
                 builder.CreateZExtOrTrunc(element_of(builder, sum, bits, 1), builder.getInt32Ty()));
  }
  return element_of(builder, sum, bits, 0);
}

void lower_product(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const bool has_24_bits = instruction.opcode().ends_with("24");
  const auto factor = [&](std::size_t index) {
    return builder.CreateIntCast(instruction.read(index, has_24_bits ? untyped(24) : type),
                                 builder.getIntNTy(2 * type.total_bits()), type.is_signed());
  };
  Value* product = builder.CreateMul(factor(1), factor(2));
  const llvm::StringRef part = instruction.take_one({"lo", "hi", "wide"});
  if (part == "hi") product = builder.CreateLShr(product, has_24_bits ? 16 : type.bits);
  if (part != "wide") product = element_of(builder, product, type.bits, 0);
  if (instruction.opcode().starts_with("mad")) {
    Value* addend = instruction.read(3, untyped(product->getType()->getIntegerBitWidth()));
    product = sum_with_carry(instruction, product, addend);
  }
  instruction.write(product);
}

/// A GPU does not trap on a divisor of 0, nor on the lowest number over -1.
Value* divide(Builder& builder, Values sources, bool is_signed, bool wants_remainder) {
  Value* a = sources[0];
  Value* b = sources[1];
  llvm::Type* type = a->getType();
  Value* ones = llvm::Constant::getAllOnesValue(type);
  Value* by_zero = builder.CreateIsNull(b);
  Value* negates = is_signed ? builder.CreateICmpEQ(b, ones) : builder.getFalse();
  a = builder.CreateSelect(negates, builder.CreateNeg(a), a);
  b = builder.CreateSelect(builder.CreateOr(by_zero, negates), llvm::ConstantInt::get(type, 1), b);
  const auto quotient = is_signed ? llvm::Instruction::SDiv : llvm::Instruction::UDiv;
  const auto remainder = is_signed ? llvm::Instruction::SRem : llvm::Instruction::URem;
  return builder.CreateSelect(by_zero, ones,
                              builder.CreateBinOp(wants_remainder ? remainder : quotient, a, b));
}

Value* extreme(Builder& builder, Value* a, Value* b, bool is_signed, bool is_max) {
  const auto maximum = is_signed ? llvm::Intrinsic::smax : llvm::Intrinsic::umax;
  const auto minimum = is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin;
  return builder.CreateBinaryIntrinsic(is_max ? maximum : minimum, a, b);
}

}  // namespace

bool lower_integer(Instruction& instruction) {
  if (instruction.has_floating_type() ||
      !instruction.is_one_of({"add", "addc", "sub", "subc", "mul", "mul24", "mad", "madc", "mad24", "div",
                              "rem", "abs", "neg", "min", "max", "sad"}))
    return false;
  Builder& builder = instruction.builder();
  const llvm::StringRef opcode = instruction.opcode();
  const Type type = instruction.take_type();
  const bool is_signed = type.is_signed();
  if (instruction.is_one_of({"add", "addc", "sub", "subc"})) {
    instruction.map_elements(type, 2, [&](Values x) { return sum_with_carry(instruction, x[0], x[1]); });
  } else if (instruction.is_one_of({"div", "rem"})) {
    instruction.map_elements(type, 2,
                             [&](Values x) { return divide(builder, x, is_signed, opcode == "rem"); });
  } else if (instruction.is_one_of({"abs", "neg"})) {
    instruction.map_elements(type, 1, [&](Values x) {
      Value* negated = builder.CreateNeg(x[0]);
      return opcode == "neg" ? negated : extreme(builder, x[0], negated, true, true);
    });
  } else if (instruction.is_one_of({"min", "max"})) {
    const bool relu = instruction.take("relu");
    instruction.map_elements(type, 2, [&](Values x) {
      Value* result = extreme(builder, x[0], x[1], is_signed, opcode == "max");
      return relu ? extreme(builder, result, builder.getIntN(type.bits, 0), true, true) : result;
    });
  } else if (opcode == "sad") {
    instruction.map_elements(type, 3, [&](Values x) {
      return builder.CreateAdd(x[2], builder.CreateSub(extreme(builder, x[0], x[1], is_signed, true),
                                                       extreme(builder, x[0], x[1], is_signed, false)));
    });
  } else {
    lower_product(instruction, type);
  }
  return true;
}

}  // namespace warptune::ptx

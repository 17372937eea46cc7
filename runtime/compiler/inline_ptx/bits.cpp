// Moves, logic, shifts and bit fields.

#include <llvm/ADT/StringSwitch.h>

#include "instruction.hpp"

namespace warptune::ptx {
namespace {

/// In PTX a shift may be by more than the width, where LLVM's would be poison.
Value* shift(Builder& builder, llvm::Instruction::BinaryOps direction, Value* value, Value* amount) {
  llvm::Type* type = value->getType();
  Value* last = builder.getInt32(type->getIntegerBitWidth() - 1);
  Value* within = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, amount, last);
  Value* shifted = builder.CreateBinOp(direction, value, builder.CreateZExtOrTrunc(within, type));
  if (direction == llvm::Instruction::AShr) return shifted;
  return builder.CreateSelect(builder.CreateICmpUGT(amount, last), llvm::Constant::getNullValue(type),
                              shifted);
}

Value* shift_right(Builder& builder, Value* value, Value* amount, Type type) {
  return shift(builder, type.is_signed() ? llvm::Instruction::AShr : llvm::Instruction::LShr, value, amount);
}

Value* field_mask(Builder& builder, Type type, Value* start, Value* length) {
  Value* ones = llvm::Constant::getAllOnesValue(builder.getIntNTy(type.total_bits()));
  Value* lowest = builder.CreateNot(shift(builder, llvm::Instruction::Shl, ones, length));
  return shift(builder, llvm::Instruction::Shl, lowest, start);
}

Value* blend(Builder& builder, Value* mask, Value* where_set, Value* where_clear) {
  return builder.CreateOr(builder.CreateAnd(mask, where_set),
                          builder.CreateAnd(builder.CreateNot(mask), where_clear));
}

Value* extract_field(Builder& builder, Value* value, Type type, Value* start, Value* length) {
  Value* fill = builder.getFalse();
  if (type.is_signed()) {
    Value* top = builder.CreateSub(builder.CreateAdd(start, length), builder.getInt32(1));
    fill = builder.CreateAnd(builder.CreateIsNotNull(length),
                             element_of(builder, shift_right(builder, value, top, type), 1, 0));
  }
  return blend(builder, field_mask(builder, type, builder.getInt32(0), length),
               shift_right(builder, value, start, type), builder.CreateSExt(fill, value->getType()));
}

Value* logic(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const llvm::StringRef opcode = instruction.opcode();
  Value* a = instruction.read(1, type);
  if (opcode == "mov") return a;
  if (opcode == "not") return builder.CreateNot(a);
  if (opcode == "cnot") return builder.CreateIsNull(a);
  Value* b = instruction.read(2, type);
  if (opcode == "and") return builder.CreateAnd(a, b);
  if (opcode == "or") return builder.CreateOr(a, b);
  if (opcode == "xor") return builder.CreateXor(a, b);
  // lop3 has a truth table, whose rows are numbered by the bits of a, b and c.
  std::vector<Value*> rows(8);
  for (unsigned row = 0; row < 8; ++row)
    rows[row] = builder.CreateSExt(element_of(builder, instruction.read(4, b32), 1, row), a->getType());
  for (Value* selector : {instruction.read(3, type), b, a}) {
    for (std::size_t row = 0; row < rows.size() / 2; ++row)
      rows[row] = blend(builder, selector, rows[(2 * row) + 1], rows[2 * row]);
    rows.resize(rows.size() / 2);
  }
  return rows.front();
}

/// A number of bits, as `.wrap` or `.clamp` limits it.
Value* limited_amount(Instruction& instruction, std::size_t index, bool wraps) {
  Builder& builder = instruction.builder();
  Value* amount = instruction.read(index, b32);
  return wraps ? builder.CreateAnd(amount, 31)
               : builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, amount, builder.getInt32(32));
}

Value* with_limited_amount(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const bool wraps = instruction.take_one({"wrap", "clamp"}) == "wrap";
  if (instruction.opcode() == "bmsk")
    return field_mask(builder, b32, limited_amount(instruction, 1, wraps),
                      limited_amount(instruction, 2, wraps));
  Value* a = instruction.read(1, b32);
  if (instruction.opcode() == "szext") {
    return extract_field(builder, a, {.kind = type.kind, .bits = 32}, builder.getInt32(0),
                         limited_amount(instruction, 2, wraps));
  }
  const bool is_left = instruction.take_one({"l", "r"}) == "l";
  Value* shifted = shift(builder, is_left ? llvm::Instruction::Shl : llvm::Instruction::LShr,
                         pack(builder, {a, instruction.read(2, b32)}), limited_amount(instruction, 3, wraps));
  return element_of(builder, shifted, 32, is_left ? 1 : 0);
}

Value* shift_or_field(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const llvm::StringRef opcode = instruction.opcode();
  const auto low_byte = [&](std::size_t index) {
    return builder.CreateAnd(instruction.read(index, b32), 0xFF);
  };
  Value* a = instruction.read(1, type);
  if (opcode == "shl") return shift(builder, llvm::Instruction::Shl, a, instruction.read(2, b32));
  if (opcode == "shr") return shift_right(builder, a, instruction.read(2, b32), type);
  if (opcode == "bfe") return extract_field(builder, a, type, low_byte(2), low_byte(3));
  return blend(builder, field_mask(builder, type, low_byte(3), low_byte(4)),
               shift(builder, llvm::Instruction::Shl, a, low_byte(3)), instruction.read(2, type));
}

Value* count_bits(Instruction& instruction, Type type) {
  Builder& builder = instruction.builder();
  const llvm::StringRef opcode = instruction.opcode();
  Value* a = instruction.read(1, type);
  if (opcode == "brev") return builder.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, a);
  if (opcode == "popc") return builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, a);
  if (opcode == "fns")
    return call_builtin(builder, "fns", builder.getInt32Ty(),
                        {instruction.read(1, b32), instruction.read(2, b32), instruction.read(3, b32)});
  if (type.is_signed()) a = builder.CreateXor(a, builder.CreateAShr(a, type.bits - 1));
  Value* zeros = builder.CreateZExtOrTrunc(
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, a, builder.getFalse()), builder.getInt32Ty());
  if (opcode == "clz") return zeros;
  Value* found =
      instruction.take("shiftamt") ? zeros : builder.CreateSub(builder.getInt32(type.bits - 1), zeros);
  return builder.CreateSelect(builder.CreateIsNull(a), builder.getInt32(~0U), found);
}

Value* permute(Instruction& instruction) {
  Builder& builder = instruction.builder();
  Value* selectors = instruction.read(3, b32);
  const llvm::StringRef mode = instruction.take_any({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (!mode.empty()) {
    // A mode is four sets of selectors, of which two bits choose one.
    const auto sets = llvm::StringSwitch<std::uint64_t>(mode)
                          .Case("f4e", 0x6543'5432'4321'3210)
                          .Case("b4e", 0x0123'7012'6701'5670)
                          .Case("rc8", 0x3333'2222'1111'0000)
                          .Case("ecl", 0x3333'3222'3211'3210)
                          .Case("ecr", 0x3210'2210'1110'0000)
                          .Default(0x3232'1010'3232'1010);
    Value* position = builder.CreateShl(builder.CreateAnd(selectors, 3), 4);
    selectors = element_of(builder, shift_right(builder, builder.getInt64(sets), position, b64), 32, 0);
  }
  return call_builtin(builder, "prmt", builder.getInt32Ty(),
                      {instruction.read(1, b32), instruction.read(2, b32), selectors});
}

}  // namespace

bool lower_bits(Instruction& instruction) {
  if (instruction.is_one_of({"mov", "not", "cnot", "and", "or", "xor", "lop3"})) {
    instruction.write(logic(instruction, instruction.take_type()));
  } else if (instruction.is_one_of({"shf", "bmsk", "szext"})) {
    instruction.write(with_limited_amount(instruction, instruction.take_type()));
  } else if (instruction.is_one_of({"shl", "shr", "bfe", "bfi"})) {
    instruction.write(shift_or_field(instruction, instruction.take_type()));
  } else if (instruction.is_one_of({"brev", "popc", "clz", "bfind", "fns"})) {
    instruction.write(count_bits(instruction, instruction.take_type()));
  } else if (instruction.opcode() == "prmt" && instruction.take("b32")) {
    instruction.write(permute(instruction));
  } else {
    return false;
  }
  return true;
}

}  // namespace warptune::ptx

// Arithmetic on the bytes or halves of a word: dot products, and the video instructions behind __vadd4 and
// its kin.

#include "comparison.hpp"
#include "conversion.hpp"
#include "instruction.hpp"

namespace warptune::ptx {
namespace {

Value* extended_element(Builder& builder, Value* word, unsigned bits, unsigned index, Type type) {
  return builder.CreateIntCast(element_of(builder, word, bits, index), builder.getInt32Ty(),
                               type.is_signed());
}

void lower_dot_product(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const unsigned count = instruction.opcode() == "dp4a" ? 4 : 2;
  const unsigned first_byte = count == 2 && instruction.take_one({"lo", "hi"}) == "hi" ? 2 : 0;
  const Type left = instruction.take_type();
  const Type right = instruction.take_type();
  Value* sum = instruction.read(3, b32);
  for (unsigned index = 0; index < count; ++index) {
    Value* a = extended_element(builder, instruction.read(1, b32), 32 / count, index, left);
    Value* b = extended_element(builder, instruction.read(2, b32), 8, first_byte + index, right);
    sum = builder.CreateAdd(sum, builder.CreateMul(a, b));
  }
  instruction.write(sum);
}

Value* video_operation(Builder& builder, llvm::StringRef name, Value* a, Value* b) {
  if (name == "vmin") return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  if (name == "vmax") return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
  if (name == "vsub") return builder.CreateSub(a, b);
  if (name == "vabsdiff")
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, builder.CreateSub(a, b), builder.getFalse());
  Value* sum = builder.CreateAdd(a, b);
  if (name == "vadd") return sum;
  // The average rounds away from zero.
  return builder.CreateAShr(
      builder.CreateAdd(sum, builder.CreateZExt(builder.CreateIsNotNeg(sum), sum->getType())), 1);
}

void lower_video(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const llvm::StringRef name = instruction.opcode().drop_back();
  const unsigned count = instruction.opcode().ends_with("4") ? 4 : 2;
  const bool compares = name == "vset";
  const Type result{.kind = (compares ? b32 : instruction.take_type()).kind, .bits = 32 / count};
  const Type left = instruction.take_type();
  const Type right = instruction.take_type();
  const auto condition = compares ? take_integer_condition(instruction, true) : llvm::CmpInst::ICMP_EQ;
  const bool saturates = instruction.take("sat");
  Value* sum = instruction.read(3, b32);
  std::vector<Value*> elements(count);
  for (unsigned index = 0; index < count; ++index) {
    Value* a = extended_element(builder, instruction.read(1, b32), result.bits, index, left);
    Value* b = extended_element(builder, instruction.read(2, b32), result.bits, index, right);
    Value* value = compares ? builder.CreateZExt(builder.CreateICmp(condition, a, b), a->getType())
                            : video_operation(builder, name, a, b);
    sum = builder.CreateAdd(sum, value);
    elements[index] =
        saturates ? saturate(builder, value, true, result) : element_of(builder, value, result.bits, 0);
  }
  instruction.write(instruction.take("add") ? sum : pack(builder, elements));
}

}  // namespace

bool lower_simd(Instruction& instruction) {
  if (instruction.is_one_of({"dp4a", "dp2a"})) {
    lower_dot_product(instruction);
  } else if (instruction.is_one_of({"vadd2", "vadd4", "vsub2", "vsub4", "vavrg2", "vavrg4", "vabsdiff2",
                                    "vabsdiff4", "vmin2", "vmin4", "vmax2", "vmax4", "vset2", "vset4"})) {
    lower_video(instruction);
  } else {
    return false;
  }
  return true;
}

}  // namespace warptune::ptx

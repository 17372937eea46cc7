// cvt.

#include "conversion.hpp"

#include <llvm/ADT/StringSwitch.h>

#include "reals.hpp"

namespace warptune::ptx {
namespace {

Value* round_to_whole(Builder& builder, Value* value, llvm::StringRef rounding) {
  if (rounding.empty()) return value;
  return builder.CreateUnaryIntrinsic(llvm::StringSwitch<llvm::Intrinsic::ID>(rounding)
                                          .Case("rni", llvm::Intrinsic::rint)
                                          .Case("rzi", llvm::Intrinsic::trunc)
                                          .Case("rmi", llvm::Intrinsic::floor)
                                          .Default(llvm::Intrinsic::ceil),
                                      value);
}

Value* real_to_integer(Builder& builder, Value* value, Type from, Type to) {
  Value* result =
      builder.CreateIntrinsic(to.is_signed() ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                              {builder.getIntNTy(to.bits), value->getType()}, value);
  // NaN gives 0, unless either type has 64 bits.
  if (from.bits < 64 && to.bits < 64) return result;
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value),
                              builder.getInt(llvm::APInt::getSignMask(to.bits)), result);
}

/// A float for an f32, and otherwise a double.
Value* to_real(Builder& builder, Value* value, Type from, Type to, llvm::StringRef rounding) {
  llvm::Type* real = to.fraction_bits == 23 ? builder.getFloatTy() : builder.getDoubleTy();
  if (!from.is_floating()) {
    return call_builtin(builder,
                        llvm::Twine(from.is_signed() ? "ll2" : "ull2") + suffix_of(real) + "_" + rounding,
                        real, builder.CreateIntCast(value, builder.getInt64Ty(), from.is_signed()));
  }
  if (real->isFloatTy() && value->getType()->isDoubleTy())
    return call_builtin(builder, "d2f_" + rounding, real, value);
  return builder.CreateFPExt(value, real);
}

/// A packed result comes from a packed source, or from two operands with the upper element's first.
std::vector<Value*> sources_of_conversion(Instruction& instruction, Type from, Type to) {
  std::vector<Value*> sources(to.elements);
  for (unsigned element = 0; element < to.elements; ++element) {
    const bool is_packed = from.elements == to.elements;
    Value* source = instruction.read(is_packed ? 1 : to.elements - element, from);
    sources[element] = element_of(instruction.builder(), source, from.bits, is_packed ? element : 0);
  }
  return sources;
}

}  // namespace

Value* saturate(Builder& builder, Value* value, bool is_signed, Type to) {
  // One bit more than either has holds both ranges as signed numbers.
  const unsigned bits = std::max(to.bits, value->getType()->getIntegerBitWidth()) + 1;
  const llvm::APInt lowest =
      to.is_signed() ? llvm::APInt::getSignedMinValue(to.bits).sext(bits) : llvm::APInt::getZero(bits);
  const llvm::APInt highest = llvm::APInt::getLowBitsSet(bits, to.is_signed() ? to.bits - 1 : to.bits);
  value = builder.CreateIntCast(value, builder.getIntNTy(bits), is_signed);
  value = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, builder.getInt(lowest));
  value = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, value, builder.getInt(highest));
  return element_of(builder, value, to.bits, 0);
}

bool lower_conversion(Instruction& instruction) {
  if (instruction.opcode() != "cvt") return false;
  Builder& builder = instruction.builder();
  const Type to = instruction.take_type();
  const Type from = instruction.take_type();
  std::vector<Value*> values = sources_of_conversion(instruction, from, to);
  if (!from.is_floating() && !to.is_floating()) {
    instruction.write(instruction.take("sat")
                          ? saturate(builder, values[0], from.is_signed(), to)
                          : builder.CreateIntCast(values[0], builder.getIntNTy(to.bits), from.is_signed()),
                      to.is_signed());
    return true;
  }
  // Here .ftz flushes only an f32.
  const bool flushes = instruction.take("ftz");
  const Reals reals(instruction);
  const llvm::StringRef whole = instruction.take_any({"rni", "rzi", "rmi", "rpi"});
  const auto flushed = [&](Value* bits, Type type) {
    return flushes && type.fraction_bits == 23 ? flush_subnormal(builder, bits, type) : bits;
  };
  for (Value*& value : values) {
    if (from.is_floating())
      value = round_to_whole(builder, reals.from_bits(flushed(value, from), from), whole);
    value = to.is_floating()
                ? flushed(reals.to_bits(to_real(builder, value, from, to, reals.rounding()), to), to)
                : real_to_integer(builder, value, from, to);
  }
  instruction.write(pack(builder, values), to.is_signed());
  return true;
}

}  // namespace warptune::ptx

#include "reals.hpp"

namespace warptune::ptx {

Value* flush_subnormal(Builder& builder, Value* bits, Type type) {
  const llvm::APInt exponent =
      llvm::APInt::getBitsSet(type.bits, type.bits - 1 - type.exponent_bits, type.bits - 1);
  return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(bits, exponent)),
                              builder.CreateAnd(bits, llvm::APInt::getSignMask(type.bits)), bits);
}

Reals::Reals(Instruction& instruction)
    : builder_(&instruction.builder()),
      rounding_(instruction.take_any({"rn", "rz", "rm", "rp", "rna"})),
      flushes_(instruction.take("ftz")),
      saturates_(instruction.take("sat")),
      keeps_finite_(instruction.take("satfinite")),
      relu_(instruction.take("relu")) {
  if (rounding_.empty()) rounding_ = "rn";
}

Value* Reals::flush(Value* bits, Type type) const {
  return flushes_ ? flush_subnormal(*builder_, bits, type) : bits;
}

Value* Reals::from_bits(Value* bits, Type type) const {
  Builder& builder = *builder_;
  bits = flush(bits, type);
  if (type.bits >= 32)
    return builder.CreateBitCast(bits, type.bits == 32 ? builder.getFloatTy() : builder.getDoubleTy());
  return call_builtin(builder, "widen", builder.getDoubleTy(),
                      {builder.CreateZExt(bits, builder.getInt32Ty()), builder.getInt32(type.exponent_bits),
                       builder.getInt32(type.fraction_bits)});
}

Value* Reals::to_bits(Value* value, Type type) const {
  Builder& builder = *builder_;
  if (saturates_)
    value = call_builtin(builder, llvm::Twine("saturate_") + suffix_of(value->getType()), value->getType(),
                         value);
  if (relu_)
    value = builder.CreateBinaryIntrinsic(llvm::Intrinsic::maximum, value,
                                          llvm::ConstantFP::get(value->getType(), 0));
  llvm::Type* result = builder.getIntNTy(type.bits);
  if (!type.is_small_float()) return flush(builder.CreateBitCast(value, result), type);
  Value* bits =
      call_builtin(builder, "narrow_" + rounding_, builder.getInt32Ty(),
                   {builder.CreateFPExt(value, builder.getDoubleTy()), builder.getInt32(type.exponent_bits),
                    builder.getInt32(type.fraction_bits), builder.getInt32(keeps_finite_ ? 1 : 0)});
  // A tf32 sits in the top of its word.
  bits = builder.CreateShl(bits, type.bits - 1 - type.exponent_bits - type.fraction_bits);
  return flush(builder.CreateTrunc(bits, result), type);
}

}  // namespace warptune::ptx

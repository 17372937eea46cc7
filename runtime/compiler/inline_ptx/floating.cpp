// Floating-point arithmetic. The approximate instructions are as exact as the host's functions.

#include <llvm/ADT/StringSwitch.h>

#include "reals.hpp"

namespace warptune::ptx {
namespace {

/// 0 if it is not of this family.
unsigned floating_sources(llvm::StringRef opcode) {
  if (llvm::is_contained({"abs", "neg", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"}, opcode))
    return 1;
  if (llvm::is_contained({"add", "sub", "mul", "div", "min", "max", "copysign"}, opcode)) return 2;
  return opcode == "fma" || opcode == "mad" ? 3 : 0;
}

Value* compute(Builder& builder, llvm::StringRef opcode, Values x, llvm::StringRef rounding, bool keeps_nan) {
  const auto function = llvm::StringSwitch<llvm::Intrinsic::ID>(opcode)
                            .Case("abs", llvm::Intrinsic::fabs)
                            .Case("sin", llvm::Intrinsic::sin)
                            .Case("cos", llvm::Intrinsic::cos)
                            .Case("lg2", llvm::Intrinsic::log2)
                            .Case("ex2", llvm::Intrinsic::exp2)
                            .Case("tanh", llvm::Intrinsic::tanh)
                            .Case("min", keeps_nan ? llvm::Intrinsic::minimum : llvm::Intrinsic::minimumnum)
                            .Case("max", keeps_nan ? llvm::Intrinsic::maximum : llvm::Intrinsic::maximumnum)
                            .Default(llvm::Intrinsic::not_intrinsic);
  llvm::Type* real = x[0]->getType();
  if (function != llvm::Intrinsic::not_intrinsic) return builder.CreateIntrinsic(function, {real}, x);
  if (opcode == "neg") return builder.CreateFNeg(x[0]);
  if (opcode == "copysign") return builder.CreateCopySign(x[1], x[0]);
  if (opcode == "sub") return compute(builder, "add", {x[0], builder.CreateFNeg(x[1])}, rounding, keeps_nan);
  if (opcode == "mad") opcode = "fma";
  return call_builtin(
      builder, opcode + "_" + (opcode == "rsqrt" ? "approx" : rounding) + "_" + suffix_of(real), real, x);
}

}  // namespace

bool lower_floating(Instruction& instruction) {
  const unsigned sources = floating_sources(instruction.opcode());
  if (sources == 0 || !instruction.has_floating_type()) return false;
  const Type type = instruction.take_type();
  const Reals reals(instruction);
  instruction.take_any({"approx", "full"});
  const bool keeps_nan = instruction.take("NaN");
  instruction.map_elements(type, sources, [&](Values bits) {
    std::vector<Value*> values;
    for (Value* each : bits) values.push_back(reals.from_bits(each, type));
    return reals.to_bits(
        compute(instruction.builder(), instruction.opcode(), values, reals.rounding(), keeps_nan), type);
  });
  return true;
}

}  // namespace warptune::ptx

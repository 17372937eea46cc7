#pragma once

#include "instruction.hpp"

namespace warptune::ptx {

/// The bits of a zero of the same sign, if `bits` are a subnormal number's.
Value* flush_subnormal(Builder& builder, Value* bits, Type type);

/// The modifiers that floating-point instructions share. They govern the way from a register's bits to a
/// float or a double, and back. Small formats are computed as doubles, and rounded on the way back.
class Reals {
 public:
  /// Takes those modifiers.
  explicit Reals(Instruction& instruction);

  /// "rn", "rz", "rm", "rp" or "rna".
  [[nodiscard]] llvm::StringRef rounding() const { return rounding_; }
  [[nodiscard]] Value* from_bits(Value* bits, Type type) const;
  /// `value` is a float for an f32, and a double for an f64.
  [[nodiscard]] Value* to_bits(Value* value, Type type) const;

 private:
  [[nodiscard]] Value* flush(Value* bits, Type type) const;

  Builder* builder_;
  llvm::StringRef rounding_;
  bool flushes_;
  bool saturates_;
  bool keeps_finite_;
  bool relu_;
};

/// "f" for a float and "d" for a double, as in the names of NVVM's intrinsics.
inline const char* suffix_of(const llvm::Type* real) { return real->isFloatTy() ? "f" : "d"; }

}  // namespace warptune::ptx

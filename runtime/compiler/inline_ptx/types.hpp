#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>

namespace warptune::ptx {

/// What a modifier such as `.u32` or `.f16x2` names.
struct Type {
  /// PTX's untyped bits and predicates count as unsigned.
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, floating };

  Kind kind = Kind::unsigned_integer;
  /// Of one element.
  unsigned bits = 0;
  unsigned elements = 1;
  unsigned exponent_bits = 0;
  unsigned fraction_bits = 0;

  [[nodiscard]] unsigned total_bits() const { return bits * elements; }
  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] bool is_floating() const { return kind == Kind::floating; }
  /// A format that the host has no arithmetic for.
  [[nodiscard]] bool is_small_float() const { return is_floating() && fraction_bits < 23; }
};

constexpr Type untyped(unsigned bits) { return {.bits = bits}; }
inline constexpr Type predicate = untyped(1);
inline constexpr Type b32 = untyped(32);
inline constexpr Type b64 = untyped(64);

std::optional<Type> type_named(llvm::StringRef name);

}  // namespace warptune::ptx

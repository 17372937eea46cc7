#include "types.hpp"

#include <llvm/ADT/STLExtras.h>

#include <array>

namespace warptune::ptx {
namespace {

struct FloatFormat {
  llvm::StringLiteral name;
  unsigned bits, exponent_bits, fraction_bits;
};

constexpr std::array<FloatFormat, 7> float_formats{{{"f64", 64, 11, 52},
                                                    {"f32", 32, 8, 23},
                                                    {"tf32", 32, 8, 10},
                                                    {"f16", 16, 5, 10},
                                                    {"bf16", 16, 8, 7},
                                                    {"e5m2", 8, 5, 2},
                                                    {"e4m3", 8, 4, 3}}};

}  // namespace

std::optional<Type> type_named(llvm::StringRef name) {
  if (name == "pred") return predicate;
  const unsigned elements = name.consume_back("x2") ? 2 : 1;
  for (const FloatFormat& format : float_formats) {
    if (format.name != name) continue;
    return Type{.kind = Type::Kind::floating,
                .bits = format.bits,
                .elements = elements,
                .exponent_bits = format.exponent_bits,
                .fraction_bits = format.fraction_bits};
  }
  const bool is_signed = name.consume_front("s");
  if (!is_signed && !name.consume_front("u") && !name.consume_front("b")) return {};
  unsigned bits = 0;
  if (name.getAsInteger(10, bits) || !llvm::is_contained({8U, 16U, 32U, 64U, 128U}, bits)) return {};
  return Type{.kind = is_signed ? Type::Kind::signed_integer : Type::Kind::unsigned_integer,
              .bits = bits,
              .elements = elements};
}

}  // namespace warptune::ptx

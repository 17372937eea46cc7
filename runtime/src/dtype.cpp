#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <ranges>
#include <warptune/dtype.hpp>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// A binary float narrower than `float`. e4m3 has no infinity and a single NaN.
struct Format {
  int exponent_bits;
  int mantissa_bits;
  bool has_infinity = true;

  [[nodiscard]] int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  [[nodiscard]] unsigned sign() const { return 1U << (exponent_bits + mantissa_bits); }
  [[nodiscard]] unsigned nan() const { return sign() - 1; }
  [[nodiscard]] unsigned overflow() const { return has_infinity ? sign() - (1U << mantissa_bits) : nan(); }
};

Format format_of(dtype type) {
  switch (type) {
    case dtype::f8e4m3: return {.exponent_bits = 4, .mantissa_bits = 3, .has_infinity = false};
    case dtype::f8e5m2: return {.exponent_bits = 5, .mantissa_bits = 2};
    case dtype::f16: return {.exponent_bits = 5, .mantissa_bits = 10};
    default: return {.exponent_bits = 8, .mantissa_bits = 7};
  }
}

double decode(Format format, unsigned bits) {
  const unsigned magnitude = bits & format.nan();
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const unsigned hidden_bit = 1U << format.mantissa_bits;
  const unsigned mantissa = (magnitude % hidden_bit) + (exponent > 0 ? hidden_bit : 0);
  double value =
      std::ldexp(mantissa, format.min_exponent() + std::max(exponent - 1, 0) - format.mantissa_bits);
  if (magnitude >= format.overflow()) {
    const bool infinite = format.has_infinity && magnitude == format.overflow();
    value = infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & format.sign()) != 0 ? -value : value;
}

unsigned encode(Format format, double value) {
  if (std::isnan(value)) return format.nan();
  const unsigned sign = std::signbit(value) ? format.sign() : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | format.overflow();
  const int exponent = std::max(std::ilogb(value), format.min_exponent());
  const double mantissa = std::nearbyint(std::ldexp(std::fabs(value), format.mantissa_bits - exponent));
  // The hidden bit, and a carry out of the rounding, both add to the exponent field.
  const unsigned magnitude =
      (static_cast<unsigned>(exponent - format.min_exponent()) << format.mantissa_bits) +
      static_cast<unsigned>(mantissa);
  return sign | std::min(magnitude, format.overflow());
}

/// Calls `visit` with a value of the C++ type that stores `type`, if there is one.
template <class Visit>
bool visit_native(dtype type, Visit visit) {
  switch (type) {
    case dtype::i8: visit(std::int8_t{}); return true;
    case dtype::i16: visit(std::int16_t{}); return true;
    case dtype::i32: visit(std::int32_t{}); return true;
    case dtype::i64: visit(std::int64_t{}); return true;
    case dtype::boolean:
    case dtype::u8: visit(std::uint8_t{}); return true;
    case dtype::u16: visit(std::uint16_t{}); return true;
    case dtype::u32: visit(std::uint32_t{}); return true;
    case dtype::u64: visit(std::uint64_t{}); return true;
    case dtype::f32: visit(float{}); return true;
    case dtype::f64: visit(double{}); return true;
    case dtype::opaque: throw Error("an opaque value is not a number");
    default: return false;
  }
}

template <class T>
T saturate(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::min();
    if (value >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  }
  return static_cast<T>(value);
}

double decode_nibble(dtype type, unsigned bits) {
  constexpr std::array<double, 8> e2m1{0, 0.5, 1, 1.5, 2, 3, 4, 6};
  if (type == dtype::f4e2m1) return bits < 8 ? e2m1[bits] : -e2m1[bits - 8];
  return type == dtype::i4 && bits >= 8 ? bits - 16.0 : bits;
}

unsigned encode_nibble(dtype type, double value) {
  value = std::isnan(value) ? 0 : std::clamp(type == dtype::f4e2m1 ? value : std::trunc(value), -16.0, 16.0);
  // Ties go to the even code.
  return std::ranges::min(std::views::iota(0U, 16U), {}, [&](unsigned bits) {
    return std::pair(std::fabs(decode_nibble(type, bits) - value), bits % 2);
  });
}

}  // namespace

std::string_view to_string(dtype type) { return detail::dtype_table.at(static_cast<std::size_t>(type)).name; }

std::string_view cuda_name(dtype type) {
  return detail::dtype_table.at(static_cast<std::size_t>(type)).cuda_name;
}

std::optional<dtype> parse_dtype(std::string_view name) {
  if (name == "half") return dtype::f16;
  if (name == "nv_bfloat16") return dtype::bf16;
  for (std::size_t index = 1; index < detail::dtype_table.size(); ++index) {
    const detail::DtypeRow& row = detail::dtype_table[index];
    if (name == row.name || name == row.cuda_name) return static_cast<dtype>(index);
  }
  return std::nullopt;
}

double load_number(dtype type, const void* from) {
  if (is_packed(type)) return decode_nibble(type, *static_cast<const std::uint8_t*>(from) & 0xFU);
  double result = 0;
  const bool native = visit_native(type, [&](auto value) {
    std::memcpy(&value, from, sizeof value);
    result = static_cast<double>(value);
  });
  if (native) return result;
  unsigned bits = 0;
  std::memcpy(&bits, from, size_of(type));
  return decode(format_of(type), bits);
}

void store_number(dtype type, double value, void* to) {
  if (is_packed(type)) {
    auto& pair = *static_cast<std::uint8_t*>(to);
    pair = (pair & 0xF0U) | encode_nibble(type, value);
    return;
  }
  if (type == dtype::boolean) value = value != 0 ? 1 : 0;
  const bool native = visit_native(type, [&]<class T>(T) {
    const T converted = saturate<T>(value);
    std::memcpy(to, &converted, sizeof converted);
  });
  if (native) return;
  const unsigned bits = encode(format_of(type), value);
  std::memcpy(to, &bits, size_of(type));
}

}  // namespace warptune

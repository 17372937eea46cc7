#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <warptune/dtype.hpp>
#include <warptune/error.hpp>

namespace warptune {
namespace {

struct Names {
  std::string_view brief;
  std::string_view cuda;
};

// In the order of the enum.
constexpr std::array<Names, 16> type_names{{
    {"opaque", "void"},
    {"bool", "bool"},
    {"i8", "signed char"},
    {"i16", "short"},
    {"i32", "int"},
    {"i64", "long long"},
    {"u8", "unsigned char"},
    {"u16", "unsigned short"},
    {"u32", "unsigned int"},
    {"u64", "unsigned long long"},
    {"f8e4m3", "__nv_fp8_e4m3"},
    {"f8e5m2", "__nv_fp8_e5m2"},
    {"f16", "__half"},
    {"bf16", "__nv_bfloat16"},
    {"f32", "float"},
    {"f64", "double"},
}};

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

}  // namespace

std::string_view to_string(dtype type) { return type_names.at(static_cast<std::size_t>(type)).brief; }

std::string_view cuda_name(dtype type) { return type_names.at(static_cast<std::size_t>(type)).cuda; }

std::optional<dtype> parse_dtype(std::string_view name) {
  if (name == "half") return dtype::f16;
  if (name == "nv_bfloat16") return dtype::bf16;
  for (std::size_t index = 1; index < type_names.size(); ++index) {
    if (name == type_names[index].brief || name == type_names[index].cuda) return static_cast<dtype>(index);
  }
  return std::nullopt;
}

double load_number(dtype type, const void* from) {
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

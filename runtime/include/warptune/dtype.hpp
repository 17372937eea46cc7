#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <warptune/export.hpp>

// CUDA's own small floats are recognised without their headers.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace warptune {

/// A scalar type. `opaque` stands for everything else: structs, and memory of no stated type.
enum class dtype : std::uint8_t {
  opaque,
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f8e4m3,
  f8e5m2,
  f16,
  bf16,
  f32,
  f64,
  // Two to a byte, the first in the low bits. They are types of memory, and never of a scalar argument.
  i4,
  u4,
  f4e2m1,
};

namespace detail {

struct DtypeRow {
  std::uint8_t bits;
  std::string_view name;
  std::string_view cuda_name;
};

/// In the order of the enum, whose numbers files hold.
inline constexpr std::array<DtypeRow, 19> dtype_table{{
    {0, "opaque", "void"},
    {8, "bool", "bool"},
    {8, "i8", "signed char"},
    {16, "i16", "short"},
    {32, "i32", "int"},
    {64, "i64", "long long"},
    {8, "u8", "unsigned char"},
    {16, "u16", "unsigned short"},
    {32, "u32", "unsigned int"},
    {64, "u64", "unsigned long long"},
    {8, "f8e4m3", "__nv_fp8_e4m3"},
    {8, "f8e5m2", "__nv_fp8_e5m2"},
    {16, "f16", "__half"},
    {16, "bf16", "__nv_bfloat16"},
    {32, "f32", "float"},
    {64, "f64", "double"},
    {4, "i4", "i4"},
    {4, "u4", "u4"},
    {4, "f4e2m1", "__nv_fp4x2_e2m1"},
}};

}  // namespace detail

/// Bits in one value; 0 for `opaque`.
constexpr std::size_t bits_of(dtype type) { return detail::dtype_table[static_cast<std::size_t>(type)].bits; }
/// Bytes that `count` values take.
constexpr std::size_t size_of(dtype type, std::size_t count = 1) {
  return bits_of(type) == 4 ? (count + 1) / 2 : count * (bits_of(type) / 8);
}
constexpr bool is_packed(dtype type) { return bits_of(type) == 4; }
// These three are false for the packed types.
constexpr bool is_signed_integer(dtype type) { return type >= dtype::i8 && type <= dtype::i64; }
constexpr bool is_integer(dtype type) { return type >= dtype::i8 && type <= dtype::u64; }
constexpr bool is_floating(dtype type) { return type >= dtype::f8e4m3 && type <= dtype::f64; }

/// The short name, such as "bf16".
WARPTUNE_API std::string_view to_string(dtype type);
/// The spelling in CUDA source, such as "__nv_bfloat16".
WARPTUNE_API std::string_view cuda_name(dtype type);
/// Takes either name.
WARPTUNE_API std::optional<dtype> parse_dtype(std::string_view name);

/// Reads one value of `type`, or the first of a packed pair. 64-bit integers above 2^53 are rounded.
WARPTUNE_API double load_number(dtype type, const void* from);
/// Writes one value of `type`. Floating types round to nearest even; integers truncate and saturate.
WARPTUNE_API void store_number(dtype type, double value, void* to);

/// Host storage for an 8-bit or 16-bit float, with the bits that the device type has.
template <dtype Type>
struct SmallFloat {
  using Bits = std::conditional_t<size_of(Type) == 1, std::uint8_t, std::uint16_t>;
  Bits bits = 0;

  SmallFloat() = default;
  SmallFloat(float value) { store_number(Type, value, &bits); }
  operator float() const { return static_cast<float>(load_number(Type, &bits)); }

  static constexpr SmallFloat from_bits(Bits bits) {
    SmallFloat result;
    result.bits = bits;
    return result;
  }
};
using float16 = SmallFloat<dtype::f16>;
using bfloat16 = SmallFloat<dtype::bf16>;
using float8_e4m3 = SmallFloat<dtype::f8e4m3>;
using float8_e5m2 = SmallFloat<dtype::f8e5m2>;

namespace detail {

template <class T, class... Candidates>
inline constexpr bool is_one_of = (std::is_same_v<T, Candidates> || ...);

template <class T>
constexpr dtype find_dtype() {
  if constexpr (std::is_enum_v<T>) {
    return find_dtype<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return dtype::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T>;
    switch (sizeof(T)) {
      case 1: return is_signed ? dtype::i8 : dtype::u8;
      case 2: return is_signed ? dtype::i16 : dtype::u16;
      case 4: return is_signed ? dtype::i32 : dtype::u32;
      case 8: return is_signed ? dtype::i64 : dtype::u64;
      default: return dtype::opaque;
    }
  } else if constexpr (std::is_same_v<T, float>) {
    return dtype::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return dtype::f64;
  } else if constexpr (is_one_of<T, float16, __half>) {
    return dtype::f16;
  } else if constexpr (is_one_of<T, bfloat16, __nv_bfloat16>) {
    return dtype::bf16;
  } else if constexpr (is_one_of<T, float8_e4m3, __nv_fp8_e4m3>) {
    return dtype::f8e4m3;
  } else if constexpr (is_one_of<T, float8_e5m2, __nv_fp8_e5m2>) {
    return dtype::f8e5m2;
  } else {
    return dtype::opaque;
  }
}

}  // namespace detail

/// The dtype of a host type. An enum has that of its underlying type.
template <class T>
inline constexpr dtype dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

}  // namespace warptune

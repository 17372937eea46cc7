#pragma once

// The arithmetic intrinsics that libdevice is written in.

namespace {

using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// As FLT_ROUNDS numbers them.
constexpr int round_rz = 0;
constexpr int round_rn = 1;
constexpr int round_rp = 2;
constexpr int round_rm = 3;

template <class T>
T pinned(T value) {
  const volatile T copy = value;
  return copy;
}

/// Volatile operands keep the operation between the two changes of mode.
template <int Mode, class Operation, class... Operands>
auto rounded(Operation operation, Operands... operands) {
  if constexpr (Mode == round_rn) {
    return operation(operands...);
  } else {
    __builtin_set_flt_rounds(Mode);
    const auto result = pinned(operation(pinned(operands)...));
    __builtin_set_flt_rounds(round_rn);
    return result;
  }
}

/// Saturates, and turns NaN into 0, as a GPU does.
template <class Integer, int Mode>
Integer to_integer(double value) {
  constexpr bool is_signed = Integer(-1) < 0;
  constexpr auto highest = static_cast<Integer>(~0ULL >> (64 - (sizeof(Integer) * 8) + (is_signed ? 1 : 0)));
  constexpr Integer lowest = is_signed ? ~highest : 0;
  if constexpr (Mode == round_rn) value = __builtin_rint(value);
  if constexpr (Mode == round_rp) value = __builtin_ceil(value);
  if constexpr (Mode == round_rm) value = __builtin_floor(value);
  if (__builtin_isnan(value)) return 0;
  if (value >= static_cast<double>(highest)) return highest;
  return value <= static_cast<double>(lowest) ? lowest : static_cast<Integer>(value);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are types and operators
#define WARPTUNE_BINARY(name, T, mode, operation)                               \
  T warptune_cpu_##name(T a, T b) {                                             \
    return rounded<round_##mode>([](T x, T y) { return x operation y; }, a, b); \
  }

#define WARPTUNE_ROUNDED(T, suffix, mode)                                                                    \
  WARPTUNE_BINARY(add_##mode##_##suffix, T, mode, +)                                                         \
  WARPTUNE_BINARY(mul_##mode##_##suffix, T, mode, *)                                                         \
  WARPTUNE_BINARY(div_##mode##_##suffix, T, mode, /)                                                         \
  T warptune_cpu_rcp_##mode##_##suffix(T a) { return warptune_cpu_div_##mode##_##suffix(1, a); }             \
  T warptune_cpu_sqrt_##mode##_##suffix(T a) {                                                               \
    return rounded<round_##mode>([](T x) { return __builtin_elementwise_sqrt(x); }, a);                      \
  }                                                                                                          \
  T warptune_cpu_fma_##mode##_##suffix(T a, T b, T c) {                                                      \
    return rounded<round_##mode>([](T x, T y, T z) { return __builtin_elementwise_fma(x, y, z); }, a, b, c); \
  }

#define WARPTUNE_CONVERSIONS(T, suffix, Integer, integer, mode)                                            \
  Integer warptune_cpu_##suffix##2##integer##_##mode(T a) { return to_integer<Integer, round_##mode>(a); } \
  T warptune_cpu_##integer##2##suffix##_##mode(Integer a) {                                                \
    return rounded<round_##mode>([](Integer x) { return static_cast<T>(x); }, a);                          \
  }

#define WARPTUNE_MODE(T, suffix, mode)                                          \
  WARPTUNE_ROUNDED(T, suffix, mode)                                             \
  WARPTUNE_CONVERSIONS(T, suffix, int, i, mode)                                 \
  WARPTUNE_CONVERSIONS(T, suffix, u32, ui, mode)                                \
  WARPTUNE_CONVERSIONS(T, suffix, i64, ll, mode)                                \
  WARPTUNE_CONVERSIONS(T, suffix, u64, ull, mode)                               \
  float warptune_cpu_##suffix##2f_##mode(T a) {                                 \
    return rounded<round_##mode>([](T x) { return static_cast<float>(x); }, a); \
  }

#define WARPTUNE_UNARY(name, T, result) \
  T warptune_cpu_##name(T a) { return result; }

#define WARPTUNE_FLOATING(T, suffix, bits)                                                  \
  WARPTUNE_MODE(T, suffix, rn)                                                              \
  WARPTUNE_MODE(T, suffix, rz)                                                              \
  WARPTUNE_MODE(T, suffix, rm)                                                              \
  WARPTUNE_MODE(T, suffix, rp)                                                              \
  WARPTUNE_BINARY(div_approx_##suffix, T, rn, /)                                            \
  WARPTUNE_UNARY(floor_##suffix, T, __builtin_elementwise_floor(a))                         \
  WARPTUNE_UNARY(ceil_##suffix, T, __builtin_elementwise_ceil(a))                           \
  WARPTUNE_UNARY(trunc_##suffix, T, __builtin_elementwise_trunc(a))                         \
  WARPTUNE_UNARY(round_##suffix, T, __builtin_elementwise_rint(a))                          \
  WARPTUNE_UNARY(fabs_f##bits, T, __builtin_elementwise_abs(a))                             \
  WARPTUNE_UNARY(saturate_##suffix, T, a > 0 ? (a < 1 ? a : 1) : 0)                         \
  WARPTUNE_UNARY(rcp_approx_##suffix, T, 1 / a)                                             \
  WARPTUNE_UNARY(sqrt_approx_##suffix, T, __builtin_elementwise_sqrt(a))                    \
  WARPTUNE_UNARY(rsqrt_approx_##suffix, T, 1 / __builtin_elementwise_sqrt(a))               \
  WARPTUNE_UNARY(sin_approx_##suffix, T, __builtin_elementwise_sin(a))                      \
  WARPTUNE_UNARY(cos_approx_##suffix, T, __builtin_elementwise_cos(a))                      \
  WARPTUNE_UNARY(lg2_approx_##suffix, T, __builtin_elementwise_log2(a))                     \
  WARPTUNE_UNARY(ex2_approx_f##bits, T, __builtin_elementwise_exp2(a))                      \
  T warptune_cpu_fmin_##suffix(T a, T b) { return __builtin_elementwise_minimumnum(a, b); } \
  T warptune_cpu_fmax_##suffix(T a, T b) { return __builtin_elementwise_maximumnum(a, b); }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

WARPTUNE_FLOATING(float, f, 32)
WARPTUNE_FLOATING(double, d, 64)

/// libdevice asks this about its target. It is told to keep denormals, and to take its exact paths.
int warptune_cpu_nvvm_reflect(const char* question) {
  return question[7] == 'P' ? 1 : 0;  // __CUDA_PREC_SQRT and __CUDA_PREC_DIV
}

double warptune_cpu_lohi_i2d(u32 low, u32 high) {
  return __builtin_bit_cast(double, (u64{high} << 32) | low);
}
u32 warptune_cpu_d2i_lo(double a) { return static_cast<u32>(__builtin_bit_cast(u64, a)); }
u32 warptune_cpu_d2i_hi(double a) { return static_cast<u32>(__builtin_bit_cast(u64, a) >> 32); }

int warptune_cpu_mulhi_i(int a, int b) { return static_cast<int>((i64{a} * b) >> 32); }
u32 warptune_cpu_mulhi_ui(u32 a, u32 b) { return static_cast<u32>((u64{a} * b) >> 32); }
i64 warptune_cpu_mulhi_ll(i64 a, i64 b) { return static_cast<i64>((static_cast<__int128>(a) * b) >> 64); }
u64 warptune_cpu_mulhi_ull(u64 a, u64 b) {
  return static_cast<u64>((static_cast<unsigned __int128>(a) * b) >> 64);
}
u32 warptune_cpu_sad_i(int a, int b, u32 c) { return static_cast<u32>(a > b ? i64{a} - b : i64{b} - a) + c; }
u32 warptune_cpu_sad_ui(u32 a, u32 b, u32 c) { return (a > b ? a - b : b - a) + c; }

/// The position of the `offset`th set bit of `mask`, counting up or down from `base`.
u32 warptune_cpu_fns(u32 mask, u32 base, int offset) {
  if (offset == 0) return base < 32 && ((mask >> base) & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (u32 position = base; position < 32; position += step) {
    if (((mask >> position) & 1) != 0) offset -= step;
    if (offset == 0) return position;
  }
  return ~0U;
}

u32 warptune_cpu_prmt(u32 low, u32 high, u32 selectors) {
  const u64 bytes = (u64{high} << 32) | low;
  u32 result = 0;
  for (int position = 0; position < 4; ++position) {
    const u32 selector = selectors >> (4 * position);
    u32 byte = (bytes >> (8 * (selector & 7))) & 0xFF;
    if ((selector & 8) != 0) byte = byte >= 0x80 ? 0xFF : 0;
    result |= byte << (8 * position);
  }
  return result;
}

}  // extern "C"

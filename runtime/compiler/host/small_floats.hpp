#pragma once

// half, bfloat16, tf32 and FP8, each known by its numbers of exponent and fraction bits. The host's own
// conversions would need a C runtime that not every system has.

namespace {

struct SmallFormat {
  int exponent_bits, fraction_bits;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] unsigned sign() const { return 1U << (exponent_bits + fraction_bits); }
  [[nodiscard]] unsigned nan() const { return sign() - 1; }
  /// e4m3 has none, so its NaN stands in.
  [[nodiscard]] unsigned infinity() const {
    return exponent_bits == 4 ? nan() : sign() - (1U << fraction_bits);
  }
};

double power_of_two(int exponent) {
  return __builtin_bit_cast(double, static_cast<unsigned long long>(exponent + 1023) << 52);
}

enum class Rounding : unsigned char { rn, rna, rz, rm, rp };

unsigned narrow(double value, SmallFormat format, Rounding rounding, bool keeps_finite) {
  if (__builtin_isnan(value)) return format.nan();
  const bool is_negative = __builtin_signbit(value) != 0;
  const bool truncates = rounding == Rounding::rz || rounding == (is_negative ? Rounding::rp : Rounding::rm);
  value = __builtin_fabs(value);
  int exponent = static_cast<int>(__builtin_bit_cast(unsigned long long, value) >> 52) - 1023;
  exponent =
      __builtin_elementwise_min(__builtin_elementwise_max(exponent, 1 - format.bias()), format.bias() + 1);

  // In units of the last place, with the hidden bit, whose carry then raises the exponent.
  double units = value * power_of_two(format.fraction_bits - exponent);
  if (rounding == Rounding::rn) units = __builtin_rint(units);
  if (rounding == Rounding::rna) units += 0.5;
  units = truncates || rounding == Rounding::rna ? __builtin_floor(units) : __builtin_ceil(units);
  const double magnitude = ((exponent + format.bias() - 1) << format.fraction_bits) + units;

  const bool saturates = keeps_finite || (truncates && !__builtin_isinf(value));
  const double limit = format.infinity() - (saturates ? 1 : 0);
  return (is_negative ? format.sign() : 0) | static_cast<unsigned>(magnitude < limit ? magnitude : limit);
}

}  // namespace

extern "C" {

double warptune_cpu_widen(unsigned bits, int exponent_bits, int fraction_bits) {
  const SmallFormat format{.exponent_bits = exponent_bits, .fraction_bits = fraction_bits};
  const unsigned magnitude = bits & format.nan();
  if (magnitude > format.infinity() || magnitude == format.nan()) return __builtin_nan("");
  const int exponent = __builtin_elementwise_max(static_cast<int>(magnitude >> fraction_bits), 1);
  const unsigned units = magnitude - ((exponent - 1) << fraction_bits);
  const double value = magnitude == format.infinity()
                           ? __builtin_inf()
                           : units * power_of_two(exponent - format.bias() - fraction_bits);
  return (bits & format.sign()) != 0 ? -value : value;
}

#define WARPTUNE_NARROW(mode)                                                                              \
  unsigned warptune_cpu_narrow_##mode(double value, int exponent_bits, int fraction_bits,                  \
                                      int keeps_finite) {                                                  \
    return narrow(value, {.exponent_bits = exponent_bits, .fraction_bits = fraction_bits}, Rounding::mode, \
                  keeps_finite != 0);                                                                      \
  }

WARPTUNE_NARROW(rn)
WARPTUNE_NARROW(rna)
WARPTUNE_NARROW(rz)
WARPTUNE_NARROW(rm)
WARPTUNE_NARROW(rp)

unsigned warptune_cpu_atomic_add_small(unsigned short* address, unsigned bits, int exponent_bits,
                                       int fraction_bits) {
  const double value = warptune_cpu_widen(bits, exponent_bits, fraction_bits);
  unsigned short old = __atomic_load_n(address, __ATOMIC_RELAXED);
  while (true) {
    const auto sum = static_cast<unsigned short>(warptune_cpu_narrow_rn(
        warptune_cpu_widen(old, exponent_bits, fraction_bits) + value, exponent_bits, fraction_bits, 0));
    if (__atomic_compare_exchange_n(address, &old, sum, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
      return old;
  }
}

}  // extern "C"

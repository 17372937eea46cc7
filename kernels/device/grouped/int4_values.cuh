#pragma once

#include <warptune/tile.cuh>

namespace tl = warptune::tile;

/// Widens weights of 4 bits to pairs of TYPE. With scales of one byte, it is MXFP4: floats of 4 bits, and
/// powers of two. Else a value is (integer - zero) * scale, and without zeros those are 8.
template <class Scale>
class Nibbles {
  static constexpr bool is_mxfp4 = sizeof(Scale) == 1;
  static constexpr bool is_half = tl::detail::is_same<TYPE, __half>;
  /// Two equal floats whose last bit counts 1.
  static constexpr uint32_t base = is_half ? 0x64006400 : 0x43004300;

 public:
  using Pair = tl::detail::Choose<is_half, __half2, __nv_bfloat162>;

  __device__ __forceinline__ static float factor_of(Scale scale) {
    if constexpr (is_mxfp4) {
      return __uint_as_float(uint32_t{scale} << 23);
    } else {
      return scale;
    }
  }

  __device__ __forceinline__ static Pair factors_of(Scale scale) {
    if constexpr (is_mxfp4) {
      return pair_of(tl::detail::round_pair<TYPE>(factor_of(scale), factor_of(scale)));
    } else {
      return {scale, scale};
    }
  }

  __device__ __forceinline__ static Pair zeros_of(uint32_t zero) { return pair_of(base + (zero * 0x10001)); }

  /// The pair that is in the lowest 4 bits of each half of `word`, before it is scaled.
  __device__ __forceinline__ static Pair widen(uint32_t word, Pair zeros) {
    if constexpr (is_mxfp4) {
      // In their places, the bits are a number that is too small by the difference of the exponents' biases.
      const Pair tiny = pair_of(((word << 12) & 0x80008000) |
                                ((word << (is_half ? 9 : 6)) & (is_half ? 0x0E000E00 : 0x01C001C0)));
      return tiny * pair_of(is_half ? 0x74007400 : 0x7E807E80);
    } else {
      return pair_of(with_base(word)) - zeros;
    }
  }

 private:
  __device__ __forceinline__ static Pair pair_of(uint32_t bits) { return tl::detail::from_bits<Pair>(bits); }

  __device__ __forceinline__ static uint32_t with_base(uint32_t word) {
#ifdef WARPTUNE_CPU
    return (word & 0x000F000F) | base;
#else
    // With two constants, the assembler would make two instructions of it.
    asm("lop3.b32 %0, %0, 0x000F000F, %1, 0xEA;" : "+r"(word) : "r"(base));
    return word;
#endif
  }
};

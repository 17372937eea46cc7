#pragma once

// Element types, and the little of a standard library that both compilers can share.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace warptune::tile {

template <class Number, class Divisor>
constexpr auto cdiv(Number count, Divisor part) {
  return (count + part - 1) / part;
}

/// A float of which `dot` reads only the first 10 bits of the fraction, as the tensor cores do for TF32.
struct Tf32 {
  float stored;

  __device__ explicit operator float() const { return __uint_as_float(__float_as_uint(stored) & 0xFFFFE000); }
};

namespace detail {

template <class, class>
inline constexpr bool is_same = false;
template <class Type>
inline constexpr bool is_same<Type, Type> = true;

template <bool, class Yes, class>
struct Chosen {
  using type = Yes;
};
template <class Yes, class No>
struct Chosen<false, Yes, No> {
  using type = No;
};
template <bool Condition, class Yes, class No>
using Choose = typename Chosen<Condition, Yes, No>::type;

template <class Type>
struct Unqualified {
  using type = Type;
};
template <class Type>
struct Unqualified<const Type> : Unqualified<Type> {};
template <class Type>
struct Unqualified<Type&> : Unqualified<Type> {};
template <class Type>
using Plain = typename Unqualified<Type>::type;

template <class Number>
constexpr Number least(Number one, Number other) {
  return other < one ? other : one;
}
template <class Number>
constexpr Number most(Number one, Number other) {
  return one < other ? other : one;
}
constexpr int power_above(int count) { return count <= 1 ? 1 : 2 * power_above(cdiv(count, 2)); }
constexpr int power_dividing(int count) { return count & -count; }

template <class Element>
inline constexpr bool is_16_bit_float = is_same<Element, __half> || is_same<Element, __nv_bfloat16>;
template <class Element>
inline constexpr bool is_8_bit_float = is_same<Element, __nv_fp8_e4m3> || is_same<Element, __nv_fp8_e5m2>;

/// What arithmetic on an element is done in.
template <class Element>
using Wide =
    Choose<is_16_bit_float<Element> || is_8_bit_float<Element> || is_same<Element, Tf32>, float, Element>;

template <class To, class From>
__device__ __forceinline__ To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else {
    return static_cast<To>(static_cast<Wide<To>>(static_cast<Wide<From>>(value)));
  }
}

template <class To, class From>
__device__ __forceinline__ To from_bits(const From& value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(static_cast<void*>(&result), static_cast<const void*>(&value), sizeof result);
  return result;
}

template <class Element>
__device__ __forceinline__ uint32_t round_pair(float low, float high) {
  if constexpr (is_same<Element, __half>) {
    return from_bits<uint32_t>(__floats2half2_rn(low, high));
  } else {
    return from_bits<uint32_t>(__floats2bfloat162_rn(low, high));
  }
}

template <class Element>
__device__ __forceinline__ float half_of(uint32_t pair, bool is_high) {
  if constexpr (is_same<Element, __half>) {
    return is_high ? __high2float(from_bits<__half2>(pair)) : __low2float(from_bits<__half2>(pair));
  } else {
    return __uint_as_float(is_high ? pair & 0xFFFF0000 : pair << 16);
  }
}

template <class Element>
inline constexpr bool is_8_bit_integer = is_same<Element, signed char> || is_same<Element, unsigned char>;

template <int Bytes>
using Unsigned = Choose<Bytes == 1, uint8_t,
                        Choose<Bytes == 2, uint16_t, Choose<Bytes == 4, uint32_t, unsigned long long>>>;

/// What one load or store of this size moves.
template <int Bytes>
using Word =
    Choose<Bytes == 1, uint8_t,
           Choose<Bytes == 2, uint16_t, Choose<Bytes == 4, uint32_t, Choose<Bytes == 8, uint2, uint4>>>>;

}  // namespace detail

/// 2 to the power of `value`, to within two units in the last place. Results below 2^-126 are 0.
__device__ __forceinline__ float fast_exp2(float value) {
#ifdef WARPTUNE_CPU
  return exp2f(value);
#else
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#endif
}

inline constexpr float log2_e = 1.44269504088896340736F;

__device__ __forceinline__ float fast_exp(float value) { return fast_exp2(value * log2_e); }

}  // namespace warptune::tile

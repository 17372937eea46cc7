#pragma once

// Element-wise operations. Numbers, and axes of length 1, are broadcast.

#include "registers.cuh"

namespace warptune::tile {
namespace detail {

/// The shape of an operation on `Shape`, a tile of bool or else void, and on the operands.
template <class Shape, class... Operands>
struct Joined {
  using type = Shape;
};
template <class Shape, class Number, class... Rest>
struct Joined<Shape, Number, Rest...> : Joined<Shape, Rest...> {};
template <class Shape, AnyTile Next, class... Rest>
struct Joined<Shape, Next, Rest...> {
  using Known = Choose<is_same<Shape, void>, Next, Shape>;
  static_assert(is_same<typename Known::layout, typename Next::layout>,
                "these tiles have different layouts; take one's type from the other, with ::Of<Element>, "
                "::Row or ::Column");
  static_assert(Known::rows == Next::rows || Known::rows == 1 || Next::rows == 1,
                "these tiles have different numbers of rows, and neither has just one");
  static_assert(Known::columns == Next::columns || Known::columns == 1 || Next::columns == 1,
                "these tiles have different numbers of columns, and neither has just one");
  using type = typename Joined<
      Tile<bool, most(Known::rows, Next::rows), most(Known::columns, Next::columns), typename Known::layout>,
      Rest...>::type;
};

template <class>
inline constexpr bool holds_doubles = false;
template <AnyTile Operand>
inline constexpr bool holds_doubles<Operand> = is_same<typename Operand::element, double>;

/// A literal such as 0.5 must not turn a tile of floats into doubles.
template <bool KeepsDoubles, class Operand>
__device__ __forceinline__ auto own_of(const Operand& operand, int down, int across) {
  if constexpr (is_tile<Operand>) {
    return operand.own(down, across);
  } else {
    return convert<Choose<is_same<Operand, double> && !KeepsDoubles, float, Wide<Operand>>>(operand);
  }
}

template <class... Operands>
concept HasTile = (is_tile<Operands> || ...);

}  // namespace detail

/// The tile of `function(values...)`. Narrow floats arrive as float.
template <class Function, class... Operands>
  requires detail::HasTile<Operands...>
__device__ __forceinline__ auto map(Function function, const Operands&... operands) {
  const auto make = [&](int down, int across) {
    return function(detail::own_of<(detail::holds_doubles<Operands> || ...)>(operands, down, across)...);
  };
  return detail::Joined<void, Operands...>::type::template Of<decltype(make(0, 0))>::from_own(make);
}

#define WARPTUNE_TILE_BINARY(name, result)                                     \
  template <class Left, class Right>                                           \
    requires detail::HasTile<Left, Right>                                      \
  __device__ __forceinline__ auto name(const Left& left, const Right& right) { \
    return map([](auto one, auto other) { return result; }, left, right);      \
  }
#define WARPTUNE_TILE_ASSIGNING(sign)                                                              \
  WARPTUNE_TILE_BINARY(operator sign, one sign other)                                              \
  template <AnyTile Left, class Right>                                                             \
  __device__ __forceinline__ Left& operator sign## = (Left & left, const Right& right) {           \
    const auto result = cast<typename Left::element>(left sign right);                             \
    static_assert(detail::is_same<const Left, decltype(result)>,                                   \
                  "the tile on the left of this assignment is smaller than the one on the right"); \
    return left = result;                                                                          \
  }
#define WARPTUNE_TILE_UNARY(name, result)                     \
  template <AnyTile Operand>                                  \
  __device__ __forceinline__ auto name(const Operand& tile) { \
    return map([](auto one) { return result; }, tile);        \
  }
#define WARPTUNE_TILE_MATH(name, for_floats) \
  WARPTUNE_TILE_UNARY(name, detail::by_precision(one, [](double wide) { return ::name(wide); }, for_floats))

namespace detail {

template <class Number, class ForDoubles, class ForFloats>
__device__ __forceinline__ auto by_precision(Number value, ForDoubles for_doubles, ForFloats for_floats) {
  if constexpr (is_same<Number, double>) {
    return for_doubles(value);
  } else {
    return for_floats(static_cast<float>(value));
  }
}

}  // namespace detail

WARPTUNE_TILE_ASSIGNING(+)
WARPTUNE_TILE_ASSIGNING(-)
WARPTUNE_TILE_ASSIGNING(*)
WARPTUNE_TILE_ASSIGNING(/)
WARPTUNE_TILE_ASSIGNING(%)
WARPTUNE_TILE_BINARY(operator<, one < other)
WARPTUNE_TILE_BINARY(operator<=, one <= other)
WARPTUNE_TILE_BINARY(operator>, one > other)
WARPTUNE_TILE_BINARY(operator>=, one >= other)
WARPTUNE_TILE_BINARY(operator==, one == other)
WARPTUNE_TILE_BINARY(operator!=, one != other)
WARPTUNE_TILE_BINARY(operator&&, one&& other)
WARPTUNE_TILE_BINARY(operator||, one || other)
// As fmaxf and fminf do, these pass over a NaN.
WARPTUNE_TILE_BINARY(maximum, ::max(static_cast<decltype(one + other)>(one),
                                    static_cast<decltype(one + other)>(other)))
WARPTUNE_TILE_BINARY(minimum, ::min(static_cast<decltype(one + other)>(one),
                                    static_cast<decltype(one + other)>(other)))
WARPTUNE_TILE_UNARY(operator-, -one)
WARPTUNE_TILE_UNARY(operator!, !one)
WARPTUNE_TILE_UNARY(abs, ::max(one, -one))
WARPTUNE_TILE_MATH(exp, [](float narrow) { return fast_exp(narrow); })
WARPTUNE_TILE_MATH(exp2, [](float narrow) { return fast_exp2(narrow); })
WARPTUNE_TILE_MATH(log, [](float narrow) { return logf(narrow); })
WARPTUNE_TILE_MATH(sqrt, [](float narrow) { return sqrtf(narrow); })
WARPTUNE_TILE_MATH(rsqrt, [](float narrow) { return rsqrtf(narrow); })
WARPTUNE_TILE_MATH(tanh, [](float narrow) { return tanhf(narrow); })

#undef WARPTUNE_TILE_BINARY
#undef WARPTUNE_TILE_ASSIGNING
#undef WARPTUNE_TILE_UNARY
#undef WARPTUNE_TILE_MATH

template <class Condition, class Yes, class No>
  requires detail::HasTile<Condition, Yes, No>
__device__ __forceinline__ auto where(const Condition& condition, const Yes& yes, const No& no) {
  return map([](bool holds, auto one, auto other) { return holds ? one : other; }, condition, yes, no);
}

}  // namespace warptune::tile

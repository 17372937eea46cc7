#pragma once

// Element-wise operations. Numbers, and axes of length 1, are broadcast.

#include "convert.cuh"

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
  static_assert(Known::rows == Next::rows || Known::rows == 1 || Next::rows == 1,
                "these tiles have different numbers of rows, and neither has just one");
  static_assert(Known::columns == Next::columns || Known::columns == 1 || Next::columns == 1,
                "these tiles have different numbers of columns, and neither has just one");
  using type = typename Joined<
      Tile<bool, most(Known::rows, Next::rows), most(Known::columns, Next::columns), typename Known::layout>,
      Rest...>::type;
};

template <class>
inline constexpr int area_of = 0;
template <AnyTile Operand>
inline constexpr int area_of<Operand> = Operand::rows * Operand::columns;

/// The first of the largest operands, whose layout the others take.
template <class First, class... Rest>
struct Leading {
  using type = First;
};
template <class First, class Next, class... Rest>
struct Leading<First, Next, Rest...>
    : Leading<Choose<(area_of<Next> > area_of<First>), Next, First>, Rest...> {};

template <class Placement, class>
inline constexpr bool is_in_layout = true;
template <class Placement, AnyTile Operand>
inline constexpr bool is_in_layout<Placement, Operand> = is_same<Placement, typename Operand::layout>;

template <class Placement, class Operand>
__device__ __forceinline__ auto in_layout(const Operand& operand) {
  if constexpr (is_in_layout<Placement, Operand>) {
    return operand;
  } else {
    return tile::convert<Tile<typename Operand::element, Operand::rows, Operand::columns, Placement>>(
        operand);
  }
}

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

/// The tile of `function(values...)`. Narrow floats arrive as float. Tiles in other layouts than the
/// largest's are converted to that.
template <class Function, class... Operands>
  requires detail::HasTile<Operands...>
__device__ __forceinline__ auto map(Function function, const Operands&... operands) {
  using Shape = typename detail::Joined<void, Operands...>::type;
  using Placement = typename detail::Leading<Operands...>::type::layout;
  if constexpr ((detail::is_in_layout<Placement, Operands> && ...)) {
    const auto make = [&](int down, int across) {
      return function(detail::own_of<(detail::holds_doubles<Operands> || ...)>(operands, down, across)...);
    };
    return Shape::template Of<decltype(make(0, 0))>::from_own(make);
  } else {
    return tile::map(function, detail::in_layout<Placement>(operands)...);
  }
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
WARPTUNE_TILE_ASSIGNING(&)
WARPTUNE_TILE_ASSIGNING(|)
WARPTUNE_TILE_ASSIGNING(^)
WARPTUNE_TILE_ASSIGNING(<<)
WARPTUNE_TILE_ASSIGNING(>>)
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
WARPTUNE_TILE_UNARY(operator~, ~one)
WARPTUNE_TILE_UNARY(popcount, __popcll(detail::from_bits<detail::Unsigned<sizeof one>>(one)))
WARPTUNE_TILE_BINARY(multiply_high, __umulhi(one, other))
WARPTUNE_TILE_UNARY(abs, ::max(one, -one))
WARPTUNE_TILE_MATH(exp, [](float narrow) { return fast_exp(narrow); })
WARPTUNE_TILE_MATH(exp2, [](float narrow) { return fast_exp2(narrow); })
WARPTUNE_TILE_MATH(log, [](float narrow) { return logf(narrow); })
WARPTUNE_TILE_MATH(sqrt, [](float narrow) { return sqrtf(narrow); })
WARPTUNE_TILE_MATH(rsqrt, [](float narrow) { return rsqrtf(narrow); })
WARPTUNE_TILE_MATH(tanh, [](float narrow) { return tanhf(narrow); })
WARPTUNE_TILE_MATH(sin, [](float narrow) { return sinf(narrow); })
WARPTUNE_TILE_MATH(cos, [](float narrow) { return cosf(narrow); })
WARPTUNE_TILE_MATH(log2, [](float narrow) { return log2f(narrow); })
WARPTUNE_TILE_MATH(erf, [](float narrow) { return erff(narrow); })
WARPTUNE_TILE_MATH(floor, [](float narrow) { return floorf(narrow); })
WARPTUNE_TILE_MATH(ceil, [](float narrow) { return ceilf(narrow); })
WARPTUNE_TILE_UNARY(sigmoid, detail::by_precision(
                                 one, [](double wide) { return 1 / (1 + ::exp(-wide)); },
                                 [](float narrow) { return 1 / (1 + fast_exp(-narrow)); }))

#undef WARPTUNE_TILE_BINARY
#undef WARPTUNE_TILE_ASSIGNING
#undef WARPTUNE_TILE_UNARY
#undef WARPTUNE_TILE_MATH

/// The same bits, as another element of the same size.
template <class Element, AnyTile From>
__device__ __forceinline__ auto bit_cast(const From& tile) {
  static_assert(sizeof(Element) == sizeof(typename From::element), "bit_cast keeps the size of an element");
  return detail::from_bits<typename From::template Of<Element>>(tile);
}

template <class Condition, class Yes, class No>
  requires detail::HasTile<Condition, Yes, No>
__device__ __forceinline__ auto where(const Condition& condition, const Yes& yes, const No& no) {
  return map([](bool holds, auto one, auto other) { return holds ? one : other; }, condition, yes, no);
}

}  // namespace warptune::tile

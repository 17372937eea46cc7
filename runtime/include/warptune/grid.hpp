#pragma once

#include <concepts>
#include <cstdint>
#include <warptune/error.hpp>

namespace warptune {

/// Division that rounds up.
constexpr std::int64_t cdiv(std::int64_t dividend, std::int64_t divisor) {
  if (divisor == 0) throw Error("cdiv: division by zero");
  const bool rounded_down = dividend % divisor != 0 && (dividend < 0) == (divisor < 0);
  return (dividend / divisor) + (rounded_down ? 1 : 0);
}

namespace detail {

template <class T>
constexpr std::int64_t whole(const T& extent) {
  if constexpr (std::floating_point<T>) {
    if (!(extent > -0x1p63 && extent < 0x1p63) || static_cast<T>(static_cast<std::int64_t>(extent)) != extent)
      throw Error("a grid's extent must be a whole number; round it up with cdiv");
  }
  return static_cast<std::int64_t>(extent);
}

}  // namespace detail

/// Extents along three axes. They are kept wide, so that one too large is reported instead of wrapped.
struct Grid {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr Grid() = default;
  template <std::convertible_to<std::int64_t> X, std::convertible_to<std::int64_t> Y = int,
            std::convertible_to<std::int64_t> Z = int>
  constexpr Grid(const X& along_x, const Y& along_y = 1, const Z& along_z = 1)
      : x(detail::whole(along_x)), y(detail::whole(along_y)), z(detail::whole(along_z)) {}

  [[nodiscard]] constexpr std::int64_t count() const { return x * y * z; }
  [[nodiscard]] constexpr bool empty() const { return x == 0 || y == 0 || z == 0; }
  constexpr bool operator==(const Grid&) const = default;
};

/// A grid, and what else a launch may ask for.
struct Launch {
  Grid grid{};
  /// Dynamic shared memory for each block. Static and dynamic together may reach the device's limit.
  std::int64_t shared_bytes = 0;
  /// Blocks in a cluster. Each axis of the grid must be a multiple.
  Grid cluster{};
  /// All blocks run at once, so that they can synchronise across the grid.
  bool cooperative = false;
  /// Programmatic dependent launch: may start before the previous kernel ends. Ignored where unsupported.
  bool pdl = false;
};

}  // namespace warptune

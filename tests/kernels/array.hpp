#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "support/fixtures.hpp"

namespace support {

using Numbers = std::vector<double>;

/// Uniform between the two, and the same for the same seed.
Numbers draw(std::int64_t count, unsigned seed, double low = -1, double high = 1);
/// Whole numbers from -4 to 4, whose products add up exactly, so that one wrong term shows.
Numbers draw_whole(std::int64_t count, unsigned seed);

/// Half a unit in the last place, relative to a value.
double rounding_of(wt::dtype type);

/// Values on a device, between two guards.
class Array {
 public:
  /// `shift` moves the values off their alignment, by that many elements.
  Array(wt::Device device, wt::dtype type, const Numbers& values, std::int64_t shift = 0);

  [[nodiscard]] wt::Memory memory() const;
  /// As they were given, rounded to the type.
  [[nodiscard]] const Numbers& values() const { return values_; }
  double operator[](std::int64_t index) const { return values_[index]; }

  /// Puts those back.
  void reset() { memory_.write(bytes_); }
  /// Each value is within `absolute + relative * |wanted|`, or both are NaN, and the guards are whole.
  [[nodiscard]] testing::AssertionResult holds(const Numbers& wanted, double relative,
                                               double absolute = 0) const;

 private:
  wt::dtype type_;
  std::size_t start_;
  Numbers values_;
  std::vector<std::byte> bytes_;
  wt::Allocation memory_;
};

/// Expects that tuning rejected nothing, and that each candidate is right. `launch` writes `out`.
void expect_all_candidates(const wt::Result& tuned, Array& out,
                           const std::function<void(const wt::Config&)>& launch, const Numbers& wanted,
                           double relative, double absolute = 0);

template <class Function>
Numbers tabulate(int rows, int columns, Function function) {
  Numbers values;
  for (int index = 0; index < rows * columns; ++index)
    values.push_back(function(index / columns, index % columns));
  return values;
}

}  // namespace support

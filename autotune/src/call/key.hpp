#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "expression/syntax.hpp"
#include "options/definition.hpp"

namespace warptune {

/// The values of a call's key expressions. Fixed in size, so that making one allocates nothing.
class Key {
 public:
  /// A stretch's key has one part more.
  static constexpr std::size_t capacity = most_key_parts + 1;

  /// Each of its parts is still to be set.
  explicit Key(std::size_t size) : size_(size) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  void set(std::size_t index, std::int64_t value) { values_[index] = value; }
  /// A number. A whole real is the same key as its integer.
  void set(std::size_t index, Scalar value) {
    const bool is_real = value.kind == Scalar::Kind::real;
    if (is_real && (value.real != std::trunc(value.real) || std::fabs(value.real) >= 0x1p63)) {
      reals_ |= 1U << index;
      set(index, std::bit_cast<std::int64_t>(value.real));
    } else {
      set(index, is_real ? static_cast<std::int64_t>(value.real) : value.integer);
    }
  }

  [[nodiscard]] Value operator[](std::size_t index) const {
    return ((reals_ >> index) & 1) != 0 ? Value(std::bit_cast<double>(values_[index]))
                                        : Value(values_[index]);
  }

  bool operator==(const Key& other) const {
    if (size_ != other.size_ || reals_ != other.reals_) return false;
    for (std::size_t index = 0; index < size_; ++index) {
      if (values_[index] != other.values_[index]) return false;
    }
    return true;
  }

  struct Hash {
    std::size_t operator()(const Key& key) const {
      std::uint64_t hash = 0;
      for (std::size_t index = 0; index < key.size_; ++index) {
        hash = std::rotl(hash, 21) + static_cast<std::uint64_t>(key.values_[index]);
      }
      return hash ^ (hash >> 32);
    }
  };

 private:
  // A whole word each: read as one, two narrower stores would stall the processor.
  std::size_t size_;
  /// A bit for each value that holds a double.
  std::uint64_t reals_ = 0;
  std::array<std::int64_t, capacity> values_;
};

}  // namespace warptune

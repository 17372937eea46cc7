#pragma once

#include <concepts>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <warptune/dtype.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// The value of a define or a tuned parameter: an integer, a real number, a bool, or text such as a type.
class WARPTUNE_API Value {
 public:
  Value() = default;
  Value(bool value) : value_(value) {}
  template <std::integral T>
  Value(T value) : value_(static_cast<std::int64_t>(value)) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(std::int64_t)) {
      if (value > INT64_MAX) value_ = std::to_string(value) + "ULL";
    }
  }
  template <std::floating_point T>
  Value(T value) : value_(static_cast<double>(value)) {}
  Value(std::string text) : value_(std::move(text)) {}
  Value(const char* text) : value_(std::string(text)) {}
  Value(std::string_view text) : value_(std::string(text)) {}
  Value(dtype type) : value_(std::string(cuda_name(type))) {}

  /// Reads "64", "0.5" and "true" as such, and keeps anything else as text.
  static Value parse(std::string_view text);

  [[nodiscard]] bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  [[nodiscard]] bool is_real() const { return std::holds_alternative<double>(value_); }
  [[nodiscard]] bool is_bool() const { return std::holds_alternative<bool>(value_); }
  [[nodiscard]] bool is_text() const { return std::holds_alternative<std::string>(value_); }

  /// The value as `T`: a number type, `bool`, `std::string` or `dtype`. Throws if `T` cannot hold it.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (std::is_same_v<T, std::string>) {
      return to_string();
    } else if constexpr (std::is_same_v<T, dtype>) {
      return to_dtype();
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(to_real());
    } else {
      const std::int64_t wide = *this;
      const auto narrow = static_cast<T>(wide);
      if (static_cast<std::int64_t>(narrow) != wide || (std::is_unsigned_v<T> && wide < 0)) throw_too_large();
      return narrow;
    }
  }

  /// Most values are tile sizes, so a `Value` can be used as an integer. Throws if it is not one.
  operator std::int64_t() const {
    const auto* integer = std::get_if<std::int64_t>(&value_);
    return integer != nullptr ? *integer : to_integer();
  }

  /// As the source sees it.
  [[nodiscard]] std::string to_string() const;
  /// The text of a value that `is_text`, and otherwise nothing.
  [[nodiscard]] std::string_view text() const {
    const auto* text = std::get_if<std::string>(&value_);
    return text != nullptr ? std::string_view(*text) : std::string_view();
  }

  friend std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.to_string(); }

  /// Values of different kinds differ, since `2` and `2.0` compile to different code.
  friend bool operator==(const Value& left, const Value& right) { return left.value_ == right.value_; }
  template <class T>
    requires std::is_arithmetic_v<T>
  friend bool operator==(const Value& left, T right) {
    return !left.is_text() && left.to_real() == static_cast<double>(right);
  }

 private:
  [[nodiscard]] std::int64_t to_integer() const;
  [[nodiscard]] double to_real() const;
  [[nodiscard]] dtype to_dtype() const;
  [[noreturn]] void throw_too_large() const;

  std::variant<std::int64_t, double, bool, std::string> value_;
};

}  // namespace warptune

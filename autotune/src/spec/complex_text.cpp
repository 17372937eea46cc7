#include "spec/complex_text.hpp"

#include <charconv>

#include "spec/text.hpp"

namespace warptune {
namespace {

std::optional<double> take_signed_number(std::string_view& rest) {
  const double sign = rest.starts_with('-') ? -1 : 1;
  if (rest.starts_with('-') || rest.starts_with('+')) rest = text::trim(rest.substr(1));
  if (rest.empty() || !(text::is_digit(rest[0]) || rest[0] == '.')) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc()) return std::nullopt;
  rest = text::trim(rest.substr(end - rest.data()));
  return sign * number;
}

}  // namespace

std::optional<std::complex<double>> parse_complex(std::string_view written) {
  std::string_view rest = text::trim(written);
  if (rest.starts_with('(') && rest.ends_with(')')) rest = text::trim(rest.substr(1, rest.size() - 2));
  const std::optional<double> first = take_signed_number(rest);
  if (!first) return std::nullopt;
  if (rest == "j") return std::complex(0.0, *first);
  if (!rest.starts_with('+') && !rest.starts_with('-')) return std::nullopt;
  const std::optional<double> second = take_signed_number(rest);
  if (!second || rest != "j") return std::nullopt;
  return std::complex(*first, *second);
}

}  // namespace warptune

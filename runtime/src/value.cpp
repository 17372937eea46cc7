#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <warptune/error.hpp>
#include <warptune/value.hpp>

namespace warptune {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Value Value::parse(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  // In source, a leading zero means octal, so such text is left for the compiler to read.
  const bool padded =
      text.size() > 1 && text[0] == '0' && text.find_first_of(".eE") == std::string_view::npos;
  if (std::int64_t integer = 0; !padded && parse_whole(text, integer)) return integer;
  const bool looks_real = text.find_first_of(".eE") != std::string_view::npos;
  if (double real = 0; looks_real && parse_whole(text, real)) return real;
  return std::string(text);
}

std::string Value::to_string() const {
  if (is_text()) return std::string(text());
  if (is_bool()) return std::get<bool>(value_) ? "true" : "false";
  if (is_integer()) return std::to_string(std::get<std::int64_t>(value_));
  std::string digits = fmt::format("{}", std::get<double>(value_));
  if (digits.find_first_of(".en") == std::string::npos) digits += ".0";
  return digits;
}

std::int64_t Value::to_integer() const {
  if (is_integer()) return std::get<std::int64_t>(value_);
  if (is_bool()) return std::get<bool>(value_) ? 1 : 0;
  if (is_real()) {
    const double real = std::get<double>(value_);
    if (real == std::trunc(real) && std::fabs(real) < 0x1p63) return static_cast<std::int64_t>(real);
  } else if (const Value parsed = parse(text()); !parsed.is_text()) {
    return parsed.to_integer();
  }
  throw Error(fmt::format("the value {} is not an integer; read it with as<{}>()", to_string(),
                          is_real() ? "double" : "std::string"));
}

double Value::to_real() const {
  if (is_real()) return std::get<double>(value_);
  if (!is_text()) return static_cast<double>(to_integer());
  if (const Value parsed = parse(text()); !parsed.is_text()) return parsed.to_real();
  throw Error(fmt::format("the value '{}' is not a number", text()));
}

dtype Value::to_dtype() const {
  if (const auto type = parse_dtype(text())) return *type;
  throw Error(fmt::format("the value '{}' is not a dtype", to_string()));
}

void Value::throw_too_large() const {
  throw Error(fmt::format("the value {} does not fit the type that it is read as", to_string()));
}

}  // namespace warptune

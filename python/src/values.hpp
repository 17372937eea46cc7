#pragma once

// Small values, in both directions.

#include <nanobind/nanobind.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/expression.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// From one of the package's Python modules.
nb::object imported(const char* module, const char* name);

/// A compiler's messages may quote bytes that are not UTF-8.
nb::str to_text(std::string_view text);
std::string type_name_of(nb::handle object);

nb::object to_python(const Value& value);
nb::dict to_python(const Config& config);
/// What callbacks get: a mapping that they cannot change.
nb::object to_read_only(const Config& config);

/// These throw an OptionError that starts with `what`.
[[noreturn]] void refuse(std::string_view what, std::string_view wanted, nb::handle given);
std::string to_string(nb::handle object, std::string_view what);
/// Of a `bytes`, such as a cubin.
std::string to_image(nb::handle bytes);
std::filesystem::path to_path(nb::handle object, std::string_view what);
dtype to_dtype(nb::handle object, std::string_view what);
Value to_value(nb::handle object, std::string_view what);
Config to_config(nb::handle mapping, std::string_view what);
/// None is an expression that was left out.
Expression to_expression(nb::handle object, std::string_view what);
/// Of a sequence. None has no items, and anything else is its own one item.
nb::list items_of(nb::handle object);
/// Of a mapping whose keys are strings, or of None.
std::vector<std::pair<std::string, nb::object>> entries_of(nb::handle mapping, std::string_view what);

template <class Convert>
auto to_vector(nb::handle object, std::string_view what, Convert convert) {
  std::vector<decltype(convert(object, what))> result;
  for (const nb::handle item : items_of(object)) result.push_back(convert(item, what));
  return result;
}

template <class Number>
Number to_number(nb::handle object, std::string_view what) {
  Number number{};
  if (!nb::try_cast(object, number)) {
    refuse(what,
           std::is_same_v<Number, bool> ? "True or False"
           : std::is_unsigned_v<Number> ? "an integer from 0 up"
           : std::is_integral_v<Number> ? "an integer"
                                        : "a number",
           object);
  }
  return number;
}

}  // namespace warptune::python

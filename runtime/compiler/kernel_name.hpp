#pragma once

#include <string>
#include <utility>
#include <vector>
#include <warptune/compile.hpp>

namespace warptune {

/// Whether the name has template arguments or parameter types, so that only the compiler can tell which
/// function it means.
inline bool needs_resolving(const std::string& name) { return name.find_first_of("<(") != std::string::npos; }

/// "scale(float*, int)" is "scale" and "(float*, int)".
inline std::pair<std::string, std::string> split_parameter_types(const std::string& name) {
  std::size_t start = name.size();
  for (int depth = 0; start != 0 && name.ends_with(')');) {
    --start;
    depth += static_cast<int>(name[start] == ')') - static_cast<int>(name[start] == '(');
    if (depth == 0) break;
  }
  return {name.substr(0, start), name.substr(start)};
}

/// An expression for the address of "scale", "scale<float>" or "scale(float*, int)".
inline std::string address_of(const std::string& name) {
  const auto [function, parameters] = split_parameter_types(name);
  return parameters.empty() ? "&" + name : "static_cast<void (*)" + parameters + ">(&" + function + ")";
}

/// Is appended to a source, and holds the address of the function that a name means.
inline constexpr const char* instantiation_variable = "__warptune_kernel";

/// The symbols of the kernels in its image.
inline std::vector<std::string> kernels_of(const Binary& binary) {
  return binary.host_image.empty() ? std::vector{binary.symbol} : binary.kernels;
}

}  // namespace warptune

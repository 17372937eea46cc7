#pragma once

#include <string>

namespace warptune {

/// Whether the name has template arguments or parameter types, so that only the compiler can tell which
/// function it means.
inline bool needs_resolving(const std::string& name) { return name.find_first_of("<(") != std::string::npos; }

/// An expression for the address of "scale", "scale<float>" or "scale(float*, int)".
inline std::string address_of(const std::string& name) {
  if (!name.ends_with(')')) return "&" + name;
  std::size_t start = name.size();
  for (int depth = 0; start != 0;) {
    --start;
    depth += static_cast<int>(name[start] == ')') - static_cast<int>(name[start] == '(');
    if (depth == 0) break;
  }
  return "static_cast<void (*)" + name.substr(start) + ">(&" + name.substr(0, start) + ")";
}

}  // namespace warptune

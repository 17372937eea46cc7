#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <warptune/value.hpp>

namespace warptune {

/// Evaluates the Python in which T1 gives a parameter's values, such as "[1, 2] + list(range(32, 129, 32))".
/// `effort` counts the work done for one file, which is bounded. Messages start with `origin`.
std::vector<Value> evaluate_python_list(std::string_view python, const std::string& origin,
                                        std::size_t& effort);

}  // namespace warptune

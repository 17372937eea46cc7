#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <warptune/expression.hpp>

namespace warptune {

/// How to make one argument to tune on. Its expressions read the shape, the defines and the scalar arguments.
struct ArgumentSpec {
  /// A buffer's elements, along one or more axes.
  std::vector<Expression> size{};
  /// A scalar's value, or a buffer's at index `i`.
  Expression value{};
  /// Random values from the first of the two, up to but not including the second.
  std::vector<Expression> range{};
  /// A .npy file.
  std::filesystem::path file{};
  /// A dtype, or a define that holds one. Needed only where the signature does not say.
  std::string type{};
  /// Such as "gemm.toml:12", for messages.
  std::string origin{};
};

}  // namespace warptune

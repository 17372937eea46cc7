#pragma once

#include <string>
#include <vector>
#include <warptune/compile.hpp>

namespace warptune {

/// What the AST says about the requested kernel.
struct KernelFacts {
  Signature signature;
  std::string symbol;
  std::vector<Variable> variables;
  /// Clang drops __cluster_dims__ and __maxnreg__ on the way to NVPTX, so they are carried over here.
  /// The first is such as "2,1,1".
  std::string cluster_dims;
  int max_registers = 0;
};

}  // namespace warptune

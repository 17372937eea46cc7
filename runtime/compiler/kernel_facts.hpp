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
};

}  // namespace warptune

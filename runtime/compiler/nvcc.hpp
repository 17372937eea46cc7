#pragma once

#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Makes `binary.ptx`, and gives the kernels and the variables that Clang found the symbols that they have
/// there.
void compile_with_nvcc(const CompileRequest& request, std::size_t covered, Binary& binary,
                       std::vector<Dependency>& dependencies);

}  // namespace warptune

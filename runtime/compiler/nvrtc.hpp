#pragma once

#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Compiles to PTX with NVRTC, given the signature and the variables that Clang found. Adds the files that it
/// read to `dependencies`, also when it throws. As with LLVM, the defines come after the first `covered`
/// bytes.
void compile_with_nvrtc(const CompileRequest& request, std::size_t covered, Binary& binary,
                        std::vector<Dependency>& dependencies);

}  // namespace warptune

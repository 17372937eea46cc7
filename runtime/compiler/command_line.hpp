#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Clang's arguments that the prelude and the source must be compiled with alike.
std::vector<std::string> cuda_arguments(const CompileRequest& request);

/// All of them, for the source or for a part of it at `path`.
std::vector<std::string> source_arguments(const CompileRequest& request, const std::string& path);

/// The GPU that LLVM compiles for. For one that it does not know yet, that is the nearest before it, whose
/// PTX the assembler takes too.
Target llvm_target(const CompileRequest& request);

/// A package that is built for any host carries the headers of the C and C++ libraries.
std::vector<std::string> system_header_arguments(const CompileRequest& request);

}  // namespace warptune

#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Clang's arguments that the prelude and the source must be compiled with alike.
std::vector<std::string> cuda_arguments(const CompileRequest& request);

/// All of them, for the source or for a part of it at `path`.
std::vector<std::string> source_arguments(const CompileRequest& request, const std::string& path);

}  // namespace warptune

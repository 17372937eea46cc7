#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Clang's arguments that the prelude and the source must be compiled with alike.
std::vector<std::string> cuda_arguments(const CompileRequest& request);

/// The header that every source is compiled after.
std::string prelude_path(const CompileRequest& request);

/// The toolkit's version, such as 13000.
int cuda_version(const CompileRequest& request);

}  // namespace warptune

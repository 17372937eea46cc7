#pragma once

#include "compile/protocol.hpp"

namespace warptune {

/// Adds the include folders and the flags. Those that name files are resolved here, because the helper has a
/// working directory of its own, and the helper reads the rest.
void add_flags(const CompileOptions& options, CompileRequest& request);

}  // namespace warptune

#pragma once

#include <filesystem>

#include "binary/build.hpp"
#include "compile/protocol.hpp"

namespace warptune {

/// Writes what a compile was given and what it made to a subfolder of its own. A failure is only a warning.
void keep_files(const std::filesystem::path& folder, const CompileRequest& request, const Build& result);

}  // namespace warptune

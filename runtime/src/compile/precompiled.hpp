// A folder of binaries that serve any host with the same sources, whatever toolkit it has, or none.
#pragma once

#include <filesystem>
#include <optional>

#include "compile/protocol.hpp"

namespace warptune {

/// Empty if there is none, if a source has changed, or if the host's toolkit is of an older major version,
/// which is a sign that its driver is too.
std::optional<CompileResponse> find_precompiled(const std::filesystem::path& folder,
                                                const CompileRequest& request);

void store_precompiled(const std::filesystem::path& folder, const CompileRequest& request,
                       CompileResponse response);

}  // namespace warptune

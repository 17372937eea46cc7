#pragma once

#include <filesystem>
#include <string>

#include "compile/protocol.hpp"

namespace warptune {

/// For LLVM. `path` is empty if the source is not a file.
CompileRequest make_request(std::string text, const std::filesystem::path& path,
                            const CompileOptions& options);

/// The same for NVRTC. Throws a CompileError if that cannot be used.
CompileRequest for_nvrtc(CompileRequest request);

/// Leaves out the folders, since their files are checked by content.
std::string digest_of(CompileRequest request);

}  // namespace warptune

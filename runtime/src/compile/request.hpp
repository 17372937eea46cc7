#pragma once

#include <filesystem>
#include <string>

#include "compile/protocol.hpp"

namespace warptune {

/// Names no toolchain yet. `path` is empty if the source is not a file.
CompileRequest make_request(std::string text, const std::filesystem::path& path,
                            const CompileOptions& options);

/// For LLVM. Throws if this host cannot compile.
CompileRequest with_toolchain(CompileRequest request);

/// Empty if the compiler can be given this request.
std::string why_not(const std::string& compiler, const CompileRequest& request);
/// Turns a request for LLVM into one for `compiler`. Throws a CompileError if that cannot be used.
CompileRequest for_compiler(const std::string& compiler, CompileRequest request);
/// Such as "NVRTC" for "nvrtc".
const char* compiler_title(const std::string& compiler);

/// Leaves out the folders, since their files are checked by content.
std::string digest_of(CompileRequest request);

}  // namespace warptune

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <warptune/compile.hpp>

namespace warptune {

/// The outcome of compiling one kernel. A failure is a value here, since a tuner expects some.
struct Build {
  /// Null only if not even the signature is known.
  std::shared_ptr<const Binary> binary;
  /// Empty on success.
  std::string error;
  bool compiled_now = false;
  /// The error is no crash, deadline or missing file.
  bool source_is_at_fault = false;
};

/// Binaries that were compiled ahead of time, and go before the cache and the compiler.
struct Precompiled {
  enum class Use : std::uint8_t {
    read,
    /// What neither they nor the cache have is an error.
    never_compile,
    /// They are not read, and get what is built.
    write,
  };

  /// Empty if there are none.
  std::filesystem::path folder{};
  Use use = Use::read;
};

Build build(const Source& source, CompileOptions options, const Precompiled& precompiled = {});

Build build_external(const ExternalCompiler& compiler, const Config& values, const std::string& arch);

/// Where a kernel's flags have the compiler look for headers.
struct FlagPaths {
  std::vector<std::filesystem::path> folders;
  /// A line of #include for each that is read before the source.
  std::string includes;
};
FlagPaths paths_in(const std::vector<std::string>& flags);

/// Whether this is PTX or a cubin rather than CUDA C++.
bool is_ready_made(std::string_view image);

/// Throws an OptionError unless it is "llvm", "nvrtc", "nvcc" or "auto".
void check_compiler(const std::string& name);

/// Reads `options.signature` alone, or after `context` if it needs that. The binary holds nothing but the
/// signature.
Build read_signature(const CompileOptions& options, const Precompiled& precompiled = {},
                     const Source& context = {});

}  // namespace warptune

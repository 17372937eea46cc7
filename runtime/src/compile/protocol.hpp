#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <warptune/compile.hpp>

namespace warptune {

/// What the library asks of the compiler helper.
struct CompileRequest {
  std::string source;
  /// The source's name in diagnostics.
  std::string path;
  /// The user's defines, as source. They follow the prelude, whose own names they would break.
  std::string defines;
  std::string name;
  std::string arch;
  /// The instruction set level, when `arch` is "cpu".
  std::string cpu;
  std::vector<std::string> include_dirs;
  std::vector<std::string> flags;
  int max_registers = 0;
  int block_threads = 0;
  bool keep_ir = false;
  bool signature_only = false;

  std::string cuda;
  std::string resources;
  /// Where the helper keeps precompiled preludes, and the identity that they are kept under.
  std::string cache;
  std::string toolchain;
};

/// A file that was read while compiling.
struct Dependency {
  std::string path;
  std::string digest;
};

struct CompileResponse {
  /// Empty on success.
  std::string error;
  /// The same request over the same files fails the same way, so the failure may be cached.
  bool error_is_lasting = false;
  /// `binary.signature` is right, as it can be even when the kernel's body has errors.
  bool has_signature = false;
  Binary binary;
  std::vector<Dependency> dependencies;
};

std::string encode(const CompileRequest& request);
std::string encode(const CompileResponse& response);
CompileRequest decode_request(std::string_view bytes);
CompileResponse decode_response(std::string_view bytes);

}  // namespace warptune

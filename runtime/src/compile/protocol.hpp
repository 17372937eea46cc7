#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <warptune/compile.hpp>

#include "device/target.hpp"
#include "system/cache_settings.hpp"

namespace warptune {

struct Define {
  /// With its parameters, if it has any.
  std::string head;
  std::string text;

  [[nodiscard]] std::string name() const { return head.substr(0, head.find('(')); }
  [[nodiscard]] std::string line() const { return "#define " + head + " " + text + "\n"; }
};

/// What the library asks of the compiler helper.
struct CompileRequest {
  std::string source;
  /// The source's name in diagnostics.
  std::string path;
  /// Includes for the types that the defines name.
  std::string headers;
  /// They follow the prelude and CUDA's headers, whose own names they would break.
  std::vector<Define> defines;
  std::string name;
  std::string arch;
  /// The instruction set level, for the host.
  std::string cpu;
  std::vector<std::string> include_dirs;
  std::vector<std::string> flags;
  int max_registers = 0;
  int block_threads = 0;
  bool keep_ir = false;
  bool line_info = false;
  bool signature_only = false;
  bool is_launcher = false;
  bool shares_variables = false;
  /// Set by the helper, while it compiles a launcher's host side.
  bool for_host = false;

  std::string cuda;
  std::string resources;
  /// What makes the device code: "llvm", "nvrtc" or "nvcc".
  std::string compiler = "llvm";
  /// NVRTC's library or nvcc's program, and what tells its releases apart.
  std::string tool;
  std::string tool_identity;
  /// Where the helper keeps precompiled headers and cubins, and the identity that they are kept under.
  CacheSettings cache;
  std::string toolchain;

  [[nodiscard]] Target target() const { return Target::named(arch); }
};

/// A file that was read while compiling, or looked for in vain.
struct Dependency {
  std::string path;
  /// Empty if it did not exist.
  std::string digest;
  /// Metadata that the file had with this content, which spares reading it. May be empty.
  std::string stamp{};
};

/// What the helper keeps beside a precompiled header.
struct HeaderFacts {
  std::vector<Dependency> dependencies;
  /// The names that its conditions test.
  std::vector<std::string> tested;
  /// The bytes at the start of a source that it stands for.
  std::size_t covered = 0;
  /// Its warnings.
  std::string log;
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
std::string encode(CompileResponse response);
std::string encode(const HeaderFacts& facts);
CompileRequest decode_request(std::string_view bytes);
CompileResponse decode_response(std::string_view bytes);
HeaderFacts decode_header_facts(std::string_view bytes);

}  // namespace warptune

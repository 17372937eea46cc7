#pragma once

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
};

Build build(const Source& source, const CompileOptions& options);

/// Reads `options.signature` alone. The binary holds nothing but the signature.
Build read_signature(const CompileOptions& options);

}  // namespace warptune

#pragma once

#include <memory>
#include <string>

#include "compile/protocol.hpp"

namespace warptune {

/// Headers take most of a compile's time, so they are parsed once.
struct Precompiled : HeaderFacts {
  /// The prelude, if this holds a source's includes.
  std::shared_ptr<const Precompiled> base;
  /// Empty if the source has no includes that can be precompiled.
  std::string bytes;
  std::string digest;
};

/// The prelude, and on top of it as many of the source's leading directives as no define affects. From this
/// process's memory, else from the cache, else made now. `covered` counts the bytes of `headers + source`.
/// A define that the prelude tests, such as NDEBUG, is moved to the request's flags, and so comes before it.
std::shared_ptr<const Precompiled> precompiled_for(CompileRequest& request);

}  // namespace warptune

#pragma once

#include <memory>
#include <vector>

#include "compile/protocol.hpp"
#include "system/descriptor.hpp"

namespace warptune {

/// CUDA's headers take most of a small kernel's compile time, so they are parsed once.
struct Prelude {
  Descriptor precompiled;
  std::vector<Dependency> dependencies;
};

/// From this process's memory, else from the cache, else made now.
std::shared_ptr<const Prelude> prelude_for(const CompileRequest& request);

}  // namespace warptune

#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Whether each file still has the content that was compiled, and each that was missing still is.
bool are_current(const std::vector<Dependency>& dependencies);

/// Adds stamps, and rewrites paths relative to the request's folders, so that sources, toolkit and install
/// can all be moved.
void make_relocatable(std::vector<Dependency>& dependencies, const CompileRequest& request);
/// Puts them in the folders of `request`.
void relocate(std::vector<Dependency>& relocatable, const CompileRequest& request);

}  // namespace warptune

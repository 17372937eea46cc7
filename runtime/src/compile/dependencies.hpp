#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace warptune {

/// Rewrites paths relative to the request's folders, so that sources, toolkit and install can all be moved.
void make_relocatable(std::vector<Dependency>& dependencies, const CompileRequest& request);

/// Whether each file, in the folders of `request`, still has the content that was compiled.
bool are_current(const std::vector<Dependency>& relocatable, const CompileRequest& request);

/// The digest of a file's content. Reads the file again only if its metadata has changed.
std::optional<std::string> file_digest(const std::string& path);

}  // namespace warptune

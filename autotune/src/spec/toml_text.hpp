#pragma once

#include <filesystem>
#include <string>

namespace warptune {

/// A spec's text as the TOML parser needs it, whichever editor saved it: with the same lines, no comments,
/// and nothing that the parser would not survive.
std::string read_toml_text(const std::filesystem::path& path);

}  // namespace warptune

#pragma once

#include <filesystem>
#include <string>

namespace warptune {

inline constexpr std::size_t largest_toml = std::size_t{1} << 20;

/// A spec's text as the TOML parser needs it, whichever editor saved it: with the same lines, no comments,
/// and nothing that the parser would not survive.
std::string plain_toml_text(std::string_view bytes, const std::filesystem::path& path);

}  // namespace warptune

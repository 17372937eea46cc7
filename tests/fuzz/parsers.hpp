#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

/// Each has a folder of samples, under the same name, in tests/data/formats.
std::vector<std::string> parser_names();

/// Gives the bytes to a parser, as a file in `folder` if it takes one. Returns whether it took them. Any
/// exception but the library's own gets through, and is a finding.
bool parse(const std::string& parser, std::string_view bytes, const std::filesystem::path& folder);

}  // namespace fuzz

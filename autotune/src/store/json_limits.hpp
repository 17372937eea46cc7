#pragma once

#include <cstdint>
#include <string_view>

namespace warptune {

/// Deeper than a signature of nested structs goes.
inline constexpr int deepest_json = 128;

enum class JsonFormat : std::uint8_t { text, msgpack };

/// Throws a FileError for a document that is too deep or too large. The JSON library recurses as it reads,
/// copies and compares, and has no limit of its own. Other faults are left to its parser.
void check_json_limits(std::string_view bytes, JsonFormat format, std::size_t most_values = SIZE_MAX);

}  // namespace warptune

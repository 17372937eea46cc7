// What writing a table and reading one agree on.
#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <warptune/compile.hpp>

namespace warptune {

using Json = nlohmann::ordered_json;

inline constexpr const char* table_format_name = "warptune-table";
inline constexpr int table_format_version = 1;

inline constexpr std::array resource_fields{
    std::pair{"registers", &Resources::registers}, std::pair{"shared_bytes", &Resources::shared_bytes},
    std::pair{"stack_bytes", &Resources::stack_bytes}, std::pair{"spill_bytes", &Resources::spill_bytes}};

/// One for each entry, so that version control can merge tables.
std::string checksum_of(const Json& entry);

}  // namespace warptune

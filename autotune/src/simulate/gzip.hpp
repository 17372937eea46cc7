#pragma once

#include <string>
#include <string_view>

namespace warptune {

bool is_gzip(std::string_view bytes);
/// Throws a FileError that says what is wrong, but not with which file.
std::string gunzip(std::string_view bytes);

}  // namespace warptune

#pragma once

#include <string>
#include <string_view>

namespace warptune {

bool is_gzip(std::string_view bytes);
/// Throws a FileError that says what is wrong, but not with which file. A small file can unpack to
/// more than there is memory for, so the text may have at most `limit` bytes.
std::string gunzip(std::string_view bytes, std::size_t limit);

}  // namespace warptune

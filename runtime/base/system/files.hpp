#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warptune {

/// Throws a FileError that names the file and the cause, which may be that it has more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit = SIZE_MAX);
std::optional<std::string> try_read_file(const std::filesystem::path& path);

/// Readers see the old file or the whole new one, and a failure leaves the old one as it was.
/// A file that exists keeps its mode, and a new one gets `new_mode`, or else what the umask leaves.
void write_file(const std::filesystem::path& path, std::string_view bytes,
                std::optional<mode_t> new_mode = {});

/// The same, but replaces whatever has the name, a link too. With no mode, the umask decides.
void replace_file(const std::filesystem::path& path, std::string_view bytes, std::optional<mode_t> mode);

/// UTF-8 from what an editor saved: drops a byte-order mark, and converts UTF-16.
std::string decode_text(std::string bytes);

}  // namespace warptune

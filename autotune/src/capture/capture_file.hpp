#pragma once

#include <filesystem>
#include <vector>

#include "capture/records.hpp"

namespace warptune {

/// Adds the calls to those that the file has, which other processes may be adding to. Buffers' contents past
/// `data_bytes` in all are left out. A file that is not a capture is left alone, and named in the error.
void add_to_capture(const std::filesystem::path& path, std::vector<KernelRecord> news,
                    std::uint64_t data_bytes);

}  // namespace warptune

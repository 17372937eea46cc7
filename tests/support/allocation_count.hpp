#pragma once

#include <cstddef>

namespace support {

/// How often this thread has called operator new, in the library too.
std::size_t allocation_count();

}  // namespace support

#pragma once

namespace warptune::cpu {

/// A kernel's printf. As on a GPU, `arguments` holds each value at its natural alignment, and the result is
/// how many were read.
int device_printf(const char* format, const char* arguments);

}  // namespace warptune::cpu

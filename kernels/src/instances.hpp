#pragma once

#include <warptune/kernel.hpp>

namespace warptune {

/// The process's one Kernel for a shipped spec with these defines. It is never destroyed, so that other
/// static objects can still call it at exit.
const Kernel& instance(const char* name, const Config& defines);

/// The same, with only TYPE defined. Throws if the kernel does not take that type.
const Kernel& typed_instance(const char* name, dtype type, bool takes_floats);
void check_type(const char* name, dtype type, bool takes_floats);

/// Throws an ArgumentError that names the kernel.
void require(bool holds, const char* name, const char* problem);

/// A Kernel takes null for an optional buffer, so it cannot tell that one which is not optional is missing.
inline bool is_given(const Memory& memory) { return memory.data != nullptr; }

// What a typed function does with its kernel and arguments.
inline constexpr auto launching = [](const Kernel& kernel, Stream stream, const auto&... arguments) {
  kernel(stream, arguments...);
};
inline constexpr auto tuning = [](const Kernel& kernel, Stream stream, const auto&... arguments) {
  return kernel.tune(stream, arguments...);
};

}  // namespace warptune

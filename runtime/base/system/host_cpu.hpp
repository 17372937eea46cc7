#pragma once

#include <string>

namespace warptune {

/// The newest instruction set level that this processor runs, as LLVM names it.
std::string cpu_level();

/// The processor's model name.
std::string cpu_name();

}  // namespace warptune

#pragma once

#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/spec.hpp>

namespace warptune {

/// The kernels that come with the library, such as "gemm".
WARPTUNE_API std::vector<std::string> shipped_names();
WARPTUNE_API Spec shipped(const std::string& name);

}  // namespace warptune

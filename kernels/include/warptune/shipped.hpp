#pragma once

#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/spec.hpp>

namespace warptune {

/// The kernels that come with the library, such as "gemm".
WARPTUNE_API std::vector<std::string> shipped_names();
WARPTUNE_API Spec shipped(const std::string& name);

/// One of them, to call with tensors of any of its types. It shares its winners with the typed functions, and
/// runs the bundles that `use_for_shipped` was given before its calls.
WARPTUNE_API Kernel shipped_kernel(const std::string& name, const Config& defines = {});

/// The kernels that typed functions such as `gemm` have used so far, for their tables and bundles.
WARPTUNE_API std::vector<Kernel> shipped_in_use();

/// From now on, typed functions such as `gemm` run this bundle's kernels, and need no source or compiler for
/// them.
WARPTUNE_API void use_for_shipped(const Bundle& bundle);

}  // namespace warptune

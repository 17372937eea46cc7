#pragma once

// What holds for all kernels of the process. Change it before their first calls.

#include <optional>
#include <warptune/export.hpp>
#include <warptune/options.hpp>

namespace warptune {

/// The policy of each kernel that sets none of its own. It starts as WARPTUNE_ON_MISS says.
WARPTUNE_API void set_default_on_miss(std::optional<OnMiss> policy);
WARPTUNE_API std::optional<OnMiss> default_on_miss();

/// Turns `Options::reproducible` on for every kernel, as WARPTUNE_REPRODUCIBLE=1 does.
WARPTUNE_API void set_reproducible(bool is_on);
WARPTUNE_API bool is_reproducible();

}  // namespace warptune

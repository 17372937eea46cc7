#pragma once

#include <warptune/pretuning.hpp>

#include "options/definition.hpp"

namespace warptune {

/// As `Kernel::precompile`.
std::size_t precompile_winners(const Definition& definition, const PrecompileOptions& options);

}  // namespace warptune

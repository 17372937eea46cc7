#pragma once

#include <filesystem>
#include <warptune/export.hpp>
#include <warptune/space.hpp>

namespace warptune {

/// Reads only the parameters and conditions of a T1 input, so its kernel may be absent or in any language.
/// `Spec::load` reads the whole file.
WARPTUNE_API Space load_t1_space(const std::filesystem::path& path);

}  // namespace warptune

// What the compiler knows of the tile library.
#pragma once

#include <string>
#include <warptune/compile.hpp>

namespace llvm {
class Module;
}

namespace warptune {

/// From a module that holds only what the kernel reaches, and has had nothing inlined.
void read_tile_needs(const llvm::Module& module, Binary& binary);
/// From NVRTC's PTX.
void read_tile_needs(Binary& binary);

/// If the first error lies in the library, puts it first once more, at the user's line that led there.
std::string lead_with_users_line(const std::string& diagnostics, const std::string& library_folder);

}  // namespace warptune

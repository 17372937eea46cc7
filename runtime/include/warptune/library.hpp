#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <warptune/export.hpp>

namespace warptune {

/// Sends the library's warnings to `handler` instead of standard error. An empty handler restores that.
/// It may be called from any thread, but from one at a time.
WARPTUNE_API void set_warning_handler(std::function<void(std::string_view)> handler);

/// The library's version, such as "0.2.0".
WARPTUNE_API std::string_view version();

/// Where the files that come with the library are: share/warptune, in the tree that it was loaded from.
WARPTUNE_API std::filesystem::path data_folder();

}  // namespace warptune

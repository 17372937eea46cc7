#pragma once

#include <string>

#include "scratch_folder.hpp"

namespace bench {

/// Runs this program with one argument, and with `cache` as its only cache. Returns what it has written to
/// the file `figures` there, and throws if it fails.
std::string figures_of_new_process(std::string argument, const ScratchFolder& cache);

}  // namespace bench

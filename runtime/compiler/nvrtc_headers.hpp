#pragma once

#include <string>
#include <utility>
#include <vector>

namespace warptune {

/// NVRTC has no standard headers. These stand in for the usual ones, by name and text, on top of libcu++.
std::vector<std::pair<std::string, std::string>> nvrtc_headers();

}  // namespace warptune

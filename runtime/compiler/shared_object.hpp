#pragma once

#include <string>
#include <vector>

namespace warptune {

/// Links object files for the host, which are given by content, against those `libraries` that they need.
std::string link_shared_object(const std::vector<std::string>& objects,
                               const std::vector<std::string>& libraries = {});

}  // namespace warptune

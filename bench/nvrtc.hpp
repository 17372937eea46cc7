#pragma once

#include <string>
#include <vector>

namespace bench {

/// The peer: NVRTC in this process, from the toolkit that warptune uses, straight to a cubin for sm_90a.
/// It is given stand-ins for the C headers that it lacks.
std::string nvrtc_cubin(const std::string& source, const std::string& path, std::vector<std::string> options);

}  // namespace bench

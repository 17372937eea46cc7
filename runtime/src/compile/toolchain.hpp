#pragma once

#include <filesystem>
#include <string>

namespace warptune {

/// Where the compiler's parts are on this host.
struct Toolchain {
  std::filesystem::path helper;
  /// The CUDA toolkit: its headers, libdevice and ptxas.
  std::filesystem::path cuda;
  /// Each is empty if the toolkit lacks it.
  std::filesystem::path nvrtc;
  std::filesystem::path nvcc;
  /// Differs between releases of any part, but not between places where they are installed.
  std::string identity;
  std::string nvrtc_identity;
  std::string nvcc_identity;
};

/// Throws an error that says what is missing, and where it was looked for.
const Toolchain& toolchain();

}  // namespace warptune

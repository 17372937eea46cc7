#pragma once

#include <string>

#include "system/files.hpp"

namespace warptune {

/// Before it, the shipped kernels do not compile for Hopper, or not for Ada.
inline constexpr int least_cuda_version = 12040;

/// The folder of a toolkit that has its `include`. conda's is not the root.
inline std::string cuda_target_folder(const std::filesystem::path& cuda) {
  std::error_code ignored;
  const std::filesystem::path nested = cuda / "targets/x86_64-linux";
  return std::filesystem::exists(cuda / "include/cuda_runtime.h", ignored) ||
                 !std::filesystem::exists(nested, ignored)
             ? cuda
             : nested;
}

/// The version of the toolkit in this folder, such as 13000.
inline int cuda_version(const std::filesystem::path& cuda) {
  const std::string header = read_file(cuda_target_folder(cuda) + "/include/cuda_runtime_api.h");
  const std::string_view marker = "#define CUDART_VERSION";
  const std::size_t position = header.find(marker);
  return position == std::string::npos ? 0 : std::stoi(header.substr(position + marker.size(), 16));
}

/// 13000 is "13.0".
inline std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

/// Empty if the toolkit will do.
inline std::string why_too_old(int version, const std::string& cuda) {
  if (version >= least_cuda_version) return {};
  return "the toolkit in " + cuda + " is CUDA " + cuda_version_text(version) + ", but compiling needs " +
         cuda_version_text(least_cuda_version) +
         " or later; set CUDA_HOME, or in Python, pip install 'warptune[cuda]'";
}

}  // namespace warptune

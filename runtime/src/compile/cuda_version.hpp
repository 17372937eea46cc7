#pragma once

#include <string>

#include "system/files.hpp"

namespace warptune {

/// The version of the toolkit in this folder, such as 13000.
inline int cuda_version(const std::filesystem::path& cuda) {
  const std::string header = read_file(cuda / "include/cuda_runtime_api.h");
  const std::string_view marker = "#define CUDART_VERSION";
  const std::size_t position = header.find(marker);
  return position == std::string::npos ? 0 : std::stoi(header.substr(position + marker.size(), 16));
}

/// 13000 is "13.0".
inline std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace warptune

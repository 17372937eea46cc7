#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>
#include <warptune/dtype.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// An array on the host, in row-major order and this machine's byte order.
struct WARPTUNE_API HostArray {
  dtype type = dtype::f32;
  std::vector<std::int64_t> shape;
  std::vector<std::byte> bytes;

  [[nodiscard]] std::size_t size() const { return type == dtype::opaque ? 0 : bytes.size() / size_of(type); }
  /// Floating types round. Throws if a value overflows one, or if an integer type cannot hold it exactly.
  [[nodiscard]] HostArray converted(dtype target) const;
};

/// Reads NumPy's .npy format, in either axis order and either byte order.
WARPTUNE_API HostArray load_npy(const std::filesystem::path& path);
/// Types that NumPy lacks (bfloat16 and FP8) are widened to float32, which loses nothing.
WARPTUNE_API void save_npy(const std::filesystem::path& path, const HostArray& array);

}  // namespace warptune

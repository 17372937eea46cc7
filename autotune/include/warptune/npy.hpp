#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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

  /// The values, converted to a number type, or the bytes as structs such as `std::complex<float>`.
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    if (dtype_of<T> != dtype::opaque && dtype_of<T> != type)
      return converted(dtype_of<T>).template to_vector<T>();
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty())
      std::memcpy(static_cast<void*>(values.data()), bytes.data(), values.size() * sizeof(T));
    return values;
  }
};

/// Reads NumPy's .npy format, in either axis order and either byte order. Complex numbers become floats with
/// a last axis of 2.
WARPTUNE_API HostArray load_npy(const std::filesystem::path& path);
/// Types that NumPy lacks (bfloat16 and FP8) are widened to float32, which loses nothing.
WARPTUNE_API void save_npy(const std::filesystem::path& path, const HostArray& array);

}  // namespace warptune

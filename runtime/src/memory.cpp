#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/memory.hpp>
#include "device/dlpack_types.hpp"

namespace warptune {
void Memory::describe_dlpack(int device_type, int device_id, int code, int bits, int lanes,
                             std::span<const std::int64_t> shape, const std::int64_t* strides) {
  if (device_type == kDLCPU || device_type == kDLCUDA) {
    location = device_type == kDLCPU ? Location::cpu : Location::cuda;
    ordinal = static_cast<std::uint8_t>(device_id);
  } else if (device_type != kDLCUDAHost && device_type != kDLCUDAManaged) {
    throw ArgumentError(
        fmt::format("a DLTensor is on DLPack device type {}, not on the CPU or CUDA", device_type));
  }
  type = from_dlpack(code, bits);
  element_bytes = static_cast<std::uint32_t>(((bits * lanes) + 7) / 8);

  measure(shape, strides, static_cast<std::size_t>(bits) * static_cast<std::size_t>(lanes));
}

void Memory::measure(std::span<const std::int64_t> shape, const std::int64_t* strides,
                     std::size_t element_bits) {
  bytes = bytes_before = 0;
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent <= 0; })) return;
  std::int64_t below = 0;
  std::int64_t above = 1;
  std::int64_t dense_stride = 1;
  bool overflows = false;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    std::int64_t reach = 0;
    overflows |=
        __builtin_mul_overflow(shape[axis] - 1, strides != nullptr ? strides[axis] : dense_stride, &reach);
    overflows |= reach < 0 ? __builtin_sub_overflow(below, reach, &below)
                           : __builtin_add_overflow(above, reach, &above);
    overflows |= __builtin_mul_overflow(dense_stride, shape[axis], &dense_stride);
  }
  overflows |= __builtin_mul_overflow(above, element_bits, &above) ||
               __builtin_mul_overflow(below, element_bits, &below);
  if (overflows) throw ArgumentError("a tensor is larger than any memory");
  bytes = (static_cast<std::size_t>(above) + 7) / 8;
  bytes_before = (static_cast<std::size_t>(below) + 7) / 8;
}

}  // namespace warptune

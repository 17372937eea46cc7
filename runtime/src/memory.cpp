#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/memory.hpp>

namespace warptune {
namespace {

// Codes that came after DLPack 0.6, which Debian 12 has.
constexpr int dl_bool = 6;
constexpr int dl_e4m3fn = 10;
constexpr int dl_e5m2 = 12;
constexpr int dl_e2m1fn = 17;

dtype by_width(int bits, dtype of_8, dtype of_16, dtype of_32, dtype of_64) {
  switch (bits) {
    case 8: return of_8;
    case 16: return of_16;
    case 32: return of_32;
    case 64: return of_64;
    default: return dtype::opaque;
  }
}

dtype from_dlpack(int code, int bits) {
  switch (code) {
    case kDLInt: return bits == 4 ? dtype::i4 : by_width(bits, dtype::i8, dtype::i16, dtype::i32, dtype::i64);
    case kDLUInt:
      return bits == 4 ? dtype::u4 : by_width(bits, dtype::u8, dtype::u16, dtype::u32, dtype::u64);
    case kDLFloat: return by_width(bits, dtype::opaque, dtype::f16, dtype::f32, dtype::f64);
    case kDLComplex: return from_dlpack(kDLFloat, bits / 2);
    case kDLBfloat: return dtype::bf16;
    case dl_bool: return dtype::boolean;
    case dl_e4m3fn: return dtype::f8e4m3;
    case dl_e5m2: return dtype::f8e5m2;
    case dl_e2m1fn: return dtype::f4e2m1;
    default: return dtype::opaque;
  }
}

}  // namespace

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

#include <fmt/format.h>

#include <warptune/error.hpp>
#include <warptune/memory.hpp>

namespace warptune {
namespace {

// DLPack's numbers, which its ABI fixes.
enum DLPackDevice : std::uint8_t { dl_cpu = 1, dl_cuda = 2, dl_cuda_host = 3, dl_cuda_managed = 13 };
enum DLPackCode : std::uint8_t {
  dl_int = 0,
  dl_uint = 1,
  dl_float = 2,
  dl_bfloat = 4,
  dl_complex = 5,
  dl_bool = 6,
  dl_e4m3fn = 10,
  dl_e5m2 = 12,
};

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
    case dl_int: return by_width(bits, dtype::i8, dtype::i16, dtype::i32, dtype::i64);
    case dl_uint: return by_width(bits, dtype::u8, dtype::u16, dtype::u32, dtype::u64);
    case dl_float: return by_width(bits, dtype::opaque, dtype::f16, dtype::f32, dtype::f64);
    case dl_complex: return from_dlpack(dl_float, bits / 2);
    case dl_bfloat: return dtype::bf16;
    case dl_bool: return dtype::boolean;
    case dl_e4m3fn: return dtype::f8e4m3;
    case dl_e5m2: return dtype::f8e5m2;
    default: return dtype::opaque;
  }
}

}  // namespace

void Memory::describe_dlpack(int device_type, int device_id, int code, int bits, int lanes,
                             std::span<const std::int64_t> shape, const std::int64_t* strides) {
  if (device_type == dl_cpu || device_type == dl_cuda) {
    location = device_type == dl_cpu ? Location::cpu : Location::cuda;
    ordinal = static_cast<std::uint8_t>(device_id);
  } else if (device_type != dl_cuda_host && device_type != dl_cuda_managed) {
    throw ArgumentError(
        fmt::format("a DLTensor is on DLPack device type {}, not on the CPU or CUDA", device_type));
  }
  type = from_dlpack(code, bits);
  element_bytes = static_cast<std::uint32_t>(((bits * lanes) + 7) / 8);

  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::int64_t compact_stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] <= 0) return;
    const std::int64_t reach = (shape[axis] - 1) * (strides != nullptr ? strides[axis] : compact_stride);
    (reach < 0 ? lowest : highest) += reach;
    compact_stride *= shape[axis];
  }
  bytes = static_cast<std::size_t>(highest + 1) * element_bytes;
  bytes_before = static_cast<std::size_t>(-lowest) * element_bytes;
}

}  // namespace warptune

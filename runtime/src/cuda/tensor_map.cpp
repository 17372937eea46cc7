#include "device/tensor_map.hpp"

#include <fmt/format.h>

#include "cuda/driver.hpp"

namespace warptune::cuda {
namespace {

constexpr std::int64_t granule_bytes = 16;
constexpr std::int64_t max_box = 256;
constexpr std::int64_t max_extent = std::int64_t{1} << 32;
constexpr std::int64_t max_stride_bytes = std::int64_t{1} << 40;

CUtensorMapDataType data_type(dtype type) {
  switch (type) {
    case dtype::f16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case dtype::bf16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case dtype::f32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case dtype::f64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case dtype::i32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case dtype::i64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case dtype::u32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case dtype::u64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case dtype::i16:
    case dtype::u16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

CUtensorMapSwizzle swizzle_mode(std::int64_t bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

}  // namespace

std::string find_problem(const TensorMapShape& map) {
  const auto element = static_cast<std::int64_t>(size_of(map.type));
  if (reinterpret_cast<std::uintptr_t>(map.data) % granule_bytes != 0)
    return "its memory must be aligned to 16 bytes";
  if (map.strides[map.rank - 1] != 1) return "its last stride must be 1";
  for (std::size_t axis = 0; axis < map.rank; ++axis) {
    if (map.shape[axis] < 1 || map.shape[axis] > max_extent) {
      return fmt::format("shape[{}] is {}, but must be from 1 to 2^32", axis, map.shape[axis]);
    }
    if (map.box[axis] < 1 || map.box[axis] > max_box) {
      return fmt::format("box[{}] is {}, but must be from 1 to {}", axis, map.box[axis], max_box);
    }
    const std::int64_t stride = map.strides[axis];
    if (axis + 1 < map.rank && map.shape[axis] > 1 &&
        (stride < 0 || stride >= max_stride_bytes / element || stride * element % granule_bytes != 0)) {
      return fmt::format("strides[{}] is {} elements, but must come to a multiple of 16 bytes below 2^40",
                         axis, stride);
    }
  }
  const std::int64_t row_bytes = map.box[map.rank - 1] * element;
  if (row_bytes % granule_bytes != 0)
    return fmt::format("a row of its box has {} bytes, not a multiple of 16", row_bytes);
  if (map.swizzle_bytes == 0) return {};
  if (swizzle_mode(map.swizzle_bytes) == CU_TENSOR_MAP_SWIZZLE_NONE) {
    return fmt::format("its swizzle is {}, but must be 0, 32, 64 or 128", map.swizzle_bytes);
  }
  if (row_bytes <= map.swizzle_bytes) return {};
  return fmt::format("a row of its box has {} bytes, more than its swizzle of {}", row_bytes,
                     map.swizzle_bytes);
}

std::string encode(const TensorMapShape& map, EncodedTensorMap& encoded) {
  if (std::string problem = find_problem(map); !problem.empty()) return problem;
  // The driver counts axes from the innermost, and takes no stride for that one.
  std::array<cuuint64_t, max_tensor_rank> shape{};
  std::array<cuuint64_t, max_tensor_rank> stride_bytes{};
  std::array<cuuint32_t, max_tensor_rank> box{};
  const std::array<cuuint32_t, max_tensor_rank> steps{1, 1, 1, 1, 1};
  for (std::size_t axis = 0; axis < map.rank; ++axis) {
    const std::size_t ours = map.rank - 1 - axis;
    shape[axis] = map.shape[ours];
    // An axis that never steps may have any stride, as PyTorch's do, but the driver checks it.
    stride_bytes[axis] = map.shape[ours] > 1 ? map.strides[ours] * size_of(map.type) : granule_bytes;
    box[axis] = map.box[ours];
  }
  const CUresult result = driver().tensor_map_encode_tiled(
      reinterpret_cast<CUtensorMap*>(&encoded), data_type(map.type), map.rank, map.data, shape.data(),
      stride_bytes.data() + 1, box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      swizzle_mode(map.swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
      map.fill_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                        : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ? "" : "the driver refused it: " + error_text(result);
}

}  // namespace warptune::cuda

#include "launcher/queries.hpp"

#include <utility>
#include "cuda/driver.hpp"

namespace warptune::launcher {
namespace {

constexpr int invalid_device_function = 98;
/// As its kernels' `__CUDA_ARCH__` says.
constexpr int cpu_capability = 75;

/// A core counts as a multiprocessor that holds one block. What the CPU has nothing like is 0.
std::int64_t attribute_of_cpu(const DeviceInfo& cpu, int attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return cpu_capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return cpu_capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return cpu.sm_count;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return cpu.max_threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return cpu.max_block.x;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return cpu.max_block.y;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return cpu.max_block.z;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return cpu.max_grid.x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return cpu.max_grid.y;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return cpu.max_grid.z;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return cpu.max_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
    default: return 0;
  }
}

std::int64_t room_for_dynamic_shared(const Loaded& loaded, const Module& kernel) {
  return loaded.backend->info().max_shared_bytes - kernel.demands().static_shared_bytes;
}

std::int64_t attribute_on_cpu(const Loaded& loaded, const Module& kernel, int attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kernel.demands().max_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return kernel.demands().static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return room_for_dynamic_shared(loaded, kernel);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return cpu_capability;
    default: return 0;
  }
}

}  // namespace

int device_attribute(const Loaded& loaded, int attribute, int* value) {
  const DeviceInfo& device = loaded.backend->info();
  if (device.kind == DeviceKind::cuda)
    return cuda::driver().device_get_attribute(value, static_cast<CUdevice_attribute>(attribute),
                                               device.ordinal);
  *value = static_cast<int>(attribute_of_cpu(device, attribute));
  return CUDA_SUCCESS;
}

int kernel_attribute(const Loaded& loaded, unsigned kernel, int attribute, int* value) {
  if (kernel >= loaded.kernels.size()) return invalid_device_function;
  const Module& module = *loaded.kernels[kernel];
  if (module.function() != nullptr)
    return cuda::driver().function_get_attribute(value, static_cast<CUfunction_attribute>(attribute),
                                                 module.function());
  *value = static_cast<int>(attribute_on_cpu(loaded, module, attribute));
  return CUDA_SUCCESS;
}

int set_kernel_attribute(const Loaded& loaded, unsigned kernel, int attribute, int value) {
  if (kernel >= loaded.kernels.size()) return invalid_device_function;
  const Module& module = *loaded.kernels[kernel];
  // Both were raised to the limit at loading, so that threads which ask for different sizes cannot race.
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return value >= 0 && value <= room_for_dynamic_shared(loaded, module) ? CUDA_SUCCESS
                                                                          : CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED || module.function() == nullptr)
    return CUDA_SUCCESS;
  return cuda::driver().function_set_attribute(module.function(),
                                               static_cast<CUfunction_attribute>(attribute), value);
}

int resident_blocks(const Loaded& loaded, unsigned kernel, int threads, unsigned long long shared_bytes,
                    int* count) {
  if (kernel >= loaded.kernels.size()) return invalid_device_function;
  const Module& module = *loaded.kernels[kernel];
  if (module.function() != nullptr)
    return cuda::driver().resident_blocks(count, module.function(), threads, shared_bytes);
  *count = threads <= module.demands().max_threads &&
                   std::cmp_less_equal(shared_bytes, room_for_dynamic_shared(loaded, module))
               ? 1
               : 0;
  return CUDA_SUCCESS;
}

int resident_clusters(const Loaded& loaded, unsigned kernel, const KernelLaunch* launch, int* count) {
  if (kernel >= loaded.kernels.size()) return invalid_device_function;
  if (!loaded.backend->info().supports_clusters) return CUDA_ERROR_NOT_SUPPORTED;
  const Module& module = *loaded.kernels[kernel];
  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {.x = launch->cluster[0], .y = launch->cluster[1], .z = launch->cluster[2]};
  const CUlaunchConfig config{.gridDimX = launch->grid[0],
                              .gridDimY = launch->grid[1],
                              .gridDimZ = launch->grid[2],
                              .blockDimX = launch->block[0],
                              .blockDimY = launch->block[1],
                              .blockDimZ = launch->block[2],
                              .sharedMemBytes = static_cast<unsigned>(launch->shared_bytes),
                              .attrs = &cluster,
                              .numAttrs = module.demands().cluster == Grid{} ? 1U : 0U};
  return cuda::driver().resident_clusters(count, module.function(), &config);
}

void* tensor_map_function(std::string_view name) {
  const cuda::Driver& api = cuda::driver();
  if (name == "cuTensorMapEncodeTiled") return reinterpret_cast<void*>(api.tensor_map_encode_tiled);
  if (name == "cuTensorMapEncodeIm2col") return reinterpret_cast<void*>(api.tensor_map_encode_im2col);
  return name == "cuTensorMapReplaceAddress" ? reinterpret_cast<void*>(api.tensor_map_replace_address)
                                             : nullptr;
}

}  // namespace warptune::launcher

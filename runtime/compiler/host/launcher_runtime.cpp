// The part of the CUDA runtime that launchers use. It is compiled into each of them, against the same
// toolkit's headers, so no runtime library is needed, and the layout of its structs never reaches ours.

#include <cuda.h>

#include <cstring>

#include "launcher_call.hpp"

// The compiler defines these lists of host addresses, in the order of the Binary's. Each ends with null.
extern "C" const void* const warptune_kernel_stubs[];
extern "C" const void* const warptune_variable_shadows[];

namespace {

cudaError_t noted(int status) {
  if (status != 0 && active_call() != nullptr) active_call()->last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

template <class Service, class... Values>
cudaError_t ask(Service Services::* service, Values... values) {
  if (active_call() == nullptr) return cudaErrorNotPermitted;
  return noted((active_call()->call->services->*service)(active_call()->call, values...));
}

/// Past the end if it is not there, which the library reports.
unsigned place_in(const void* const* list, const void* address) {
  unsigned place = 0;
  while (list[place] != nullptr && list[place] != address) ++place;
  return place;
}

unsigned kernel_at(const void* stub) { return place_in(warptune_kernel_stubs, stub); }

KernelLaunch plain_launch(dim3 grid, dim3 block, size_t shared_bytes) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, {1, 1, 1}, shared_bytes, false, false};
}

bool describe(const cudaLaunchConfig_t& config, KernelLaunch& launch) {
  launch = plain_launch(config.gridDim, config.blockDim, config.dynamicSmemBytes);
  for (unsigned index = 0; index < config.numAttrs; ++index) {
    const cudaLaunchAttributeValue& value = config.attrs[index].val;
    switch (config.attrs[index].id) {
      case cudaLaunchAttributeClusterDimension:
        std::memcpy(launch.cluster, &value.clusterDim, sizeof launch.cluster);
        break;
      case cudaLaunchAttributeCooperative: launch.cooperative = value.cooperative != 0; break;
      case cudaLaunchAttributeProgrammaticStreamSerialization:
        launch.pdl = value.programmaticStreamSerializationAllowed != 0;
        break;
      case cudaLaunchAttributeProgrammaticEvent:
        fail("it launches with %s, which a launcher cannot use", "cudaLaunchAttributeProgrammaticEvent");
        return false;
      default: break;  // The rest are hints, or need objects that a launcher cannot make.
    }
  }
  return true;
}

cudaError_t find_in_variable(const void* shadow, size_t offset, size_t count, char*& address) {
  void* start = nullptr;
  unsigned long long bytes = 0;
  const cudaError_t status =
      ask(&Services::variable, place_in(warptune_variable_shadows, shadow), &start, &bytes);
  if (status != cudaSuccess) return status;
  if (offset > bytes || count > bytes - offset) return noted(cudaErrorInvalidValue);
  address = static_cast<char*>(start) + offset;
  return cudaSuccess;
}

template <class... Values>
CUresult call_for_tensor_map(const char* name, Values... values) {
  if (active_call() == nullptr) return CUDA_ERROR_NOT_PERMITTED;
  auto call = [&](void* function) { return reinterpret_cast<CUresult (*)(Values...)>(function)(values...); };
  const auto use = [](void* function, void* data) -> int {
    return (*static_cast<decltype(call)*>(data))(function);
  };
  return static_cast<CUresult>(
      active_call()->call->services->with_tensor_map_function(active_call()->call, name, use, &call));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): CUDA declares them, with its own names
extern "C" {

// Launches

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st* /*stream*/) {
  if (active_call() == nullptr) return cudaErrorNotPermitted;
  active_call()->pushed[active_call()->pushed_count++ % 4] = {grid, block, shared_bytes};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const ActiveCall::Pushed& pushed = active_call()->pushed[--active_call()->pushed_count % 4];
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = nullptr;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t /*stream*/) {
  const KernelLaunch launch = plain_launch(grid, block, shared_bytes);
  return ask(&Services::launch, kernel_at(stub), &launch, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t /*stream*/) {
  KernelLaunch launch = plain_launch(grid, block, shared_bytes);
  launch.cooperative = true;
  return ask(&Services::launch, kernel_at(stub), &launch, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub, void** arguments) {
  KernelLaunch launch;
  return describe(*config, launch) ? ask(&Services::launch, kernel_at(stub), &launch, arguments)
                                   : noted(cudaErrorNotSupported);
}

// Kernels' attributes and occupancy

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return ask(&Services::set_kernel_attribute, kernel_at(stub), attribute, value);
}

cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache preference) {
  // By cudaFuncCache: no wish, shared memory, L1, and half of each.
  constexpr int shared_percent[] = {-1, 100, 0, 50};
  return cudaFuncSetAttribute(stub, cudaFuncAttributePreferredSharedMemoryCarveout,
                              shared_percent[preference % 4]);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  *attributes = {};
  cudaError_t status = cudaSuccess;
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    if (status == cudaSuccess) status = ask(&Services::kernel_attribute, kernel_at(stub), attribute, &value);
    return value;
  };
  attributes->sharedSizeBytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  attributes->constSizeBytes = get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  attributes->localSizeBytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  attributes->maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  attributes->numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS);
  attributes->ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION);
  attributes->binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  attributes->maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  attributes->preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  if (attributes->binaryVersion < 90) return status;
  attributes->requiredClusterWidth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  attributes->requiredClusterHeight = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  attributes->requiredClusterDepth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  attributes->nonPortableClusterSizeAllowed = get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  return status;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const void* stub, int threads,
                                                          size_t shared_bytes) {
  return ask(&Services::resident_blocks, kernel_at(stub), threads, shared_bytes, count);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* count, const void* stub, int threads,
                                                                   size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(count, stub, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* stub, const cudaLaunchConfig_t* config) {
  KernelLaunch launch;
  return describe(*config, launch) ? ask(&Services::resident_clusters, kernel_at(stub), &launch, count)
                                   : noted(cudaErrorNotSupported);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* stub,
                                                 const cudaLaunchConfig_t* config) {
  constexpr int largest_portable = 8;
  KernelLaunch launch = plain_launch(1, config->blockDim, config->dynamicSmemBytes);
  int count = 0;
  for (*size = largest_portable; *size > 0; *size /= 2) {
    launch.grid[0] = launch.cluster[0] = *size;
    const cudaError_t status = ask(&Services::resident_clusters, kernel_at(stub), &launch, &count);
    if (status != cudaSuccess || count > 0) return status;
  }
  return cudaSuccess;
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* stub, int blocks,
                                                      int threads) {
  int most = 0;
  cudaError_t status = ask(&Services::kernel_attribute, kernel_at(stub),
                           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &most);
  int least = 0;
  while (status == cudaSuccess && least < most) {
    const int middle = (least + most + 1) / 2;
    int count = 0;
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, stub, threads, middle);
    if (count >= blocks) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  *bytes = least;
  return status;
}

// The device. A launcher sees only the call's.

cudaError_t cudaGetDevice(int* device) {
  if (active_call() == nullptr) return cudaErrorNotPermitted;
  *device = active_call()->call->device_ordinal;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const cudaError_t status = cudaGetDevice(count);
  ++*count;
  return status;
}

cudaError_t cudaSetDevice(int device) {
  if (active_call() != nullptr && device == active_call()->call->device_ordinal) return cudaSuccess;
  fail("it calls cudaSetDevice(%d), but a launcher stays on the call's device", device);
  return noted(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  return ask(&Services::device_attribute, attribute, value);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (active_call() == nullptr) return cudaErrorNotPermitted;
  cudaError_t status = cudaSuccess;
  const auto get = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (status == cudaSuccess) status = cudaDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  cudaDeviceProp& all = *properties = {};
  std::strncpy(all.name, active_call()->call->device_name, sizeof all.name - 1);
  all.major = get(cudaDevAttrComputeCapabilityMajor);
  all.minor = get(cudaDevAttrComputeCapabilityMinor);
  all.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
  all.warpSize = get(cudaDevAttrWarpSize);
  all.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
  all.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
  all.maxBlocksPerMultiProcessor = get(cudaDevAttrMaxBlocksPerMultiprocessor);
  for (int axis = 0; axis < 3; ++axis) {
    all.maxThreadsDim[axis] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxBlockDimX + axis));
    all.maxGridSize[axis] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxGridDimX + axis));
  }
  all.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
  all.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  all.sharedMemPerMultiprocessor = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  all.reservedSharedMemPerBlock = get(cudaDevAttrReservedSharedMemoryPerBlock);
  all.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
  all.regsPerMultiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
  all.totalConstMem = get(cudaDevAttrTotalConstantMemory);
  all.l2CacheSize = get(cudaDevAttrL2CacheSize);
  all.memoryBusWidth = get(cudaDevAttrGlobalMemoryBusWidth);
  all.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
  all.cooperativeLaunch = get(cudaDevAttrCooperativeLaunch);
  all.clusterLaunch = get(cudaDevAttrClusterLaunch);
  all.memoryPoolsSupported = get(cudaDevAttrMemoryPoolsSupported);
  return status;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

// Memory

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t row_bytes, size_t rows,
                              cudaStream_t /*stream*/) {
  return ask(&Services::fill, Rows{to, pitch}, value, row_bytes, rows);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t row_bytes, size_t rows, cudaMemcpyKind /*kind*/,
                              cudaStream_t /*stream*/) {
  return ask(&Services::copy, Rows{to, to_pitch}, Rows{from, from_pitch}, row_bytes, rows);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMallocAsync(void** memory, size_t bytes, cudaStream_t /*stream*/) {
  return ask(&Services::allocate, memory, bytes);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) { return ask(&Services::release, memory); }

cudaError_t cudaGetSymbolAddress(void** address, const void* shadow) {
  unsigned long long bytes = 0;
  return ask(&Services::variable, place_in(warptune_variable_shadows, shadow), address, &bytes);
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* shadow) {
  void* address = nullptr;
  unsigned long long bytes = 0;
  const cudaError_t status =
      ask(&Services::variable, place_in(warptune_variable_shadows, shadow), &address, &bytes);
  *size = bytes;
  return status;
}

cudaError_t cudaMemcpyToSymbolAsync(const void* shadow, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  char* to = nullptr;
  const cudaError_t status = find_in_variable(shadow, offset, bytes, to);
  return status != cudaSuccess ? status : cudaMemcpyAsync(to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* shadow, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  char* from = nullptr;
  const cudaError_t status = find_in_variable(shadow, offset, bytes, from);
  return status != cudaSuccess ? status : cudaMemcpyAsync(to, from, bytes, kind, stream);
}

// Tensor maps

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                                const cuuint64_t* shape, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  return call_for_tensor_map(__func__, map, type, rank, data, shape, strides, box, steps, interleave, swizzle,
                             promotion, fill);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                                 const cuuint64_t* shape, const cuuint64_t* strides, const int* lower,
                                 const int* upper, cuuint32_t channels, cuuint32_t pixels,
                                 const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                 CUtensorMapFloatOOBfill fill) {
  return call_for_tensor_map(__func__, map, type, rank, data, shape, strides, lower, upper, channels, pixels,
                             steps, interleave, swizzle, promotion, fill);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* data) {
  return call_for_tensor_map(__func__, map, data);
}

// Errors

cudaError_t cudaPeekAtLastError() {
  return active_call() != nullptr ? active_call()->last_error : cudaErrorNotPermitted;
}

cudaError_t cudaGetLastError() {
  const cudaError_t last = cudaPeekAtLastError();
  if (active_call() != nullptr) active_call()->last_error = cudaSuccess;
  return last;
}

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
#define WARPTUNE_NAME(name) \
  case name: return #name;
    WARPTUNE_NAME(cudaSuccess)
    WARPTUNE_NAME(cudaErrorInvalidValue)
    WARPTUNE_NAME(cudaErrorMemoryAllocation)
    WARPTUNE_NAME(cudaErrorInvalidConfiguration)
    WARPTUNE_NAME(cudaErrorInvalidSymbol)
    WARPTUNE_NAME(cudaErrorInvalidDeviceFunction)
    WARPTUNE_NAME(cudaErrorInvalidDevice)
    WARPTUNE_NAME(cudaErrorLaunchOutOfResources)
    WARPTUNE_NAME(cudaErrorLaunchFailure)
    WARPTUNE_NAME(cudaErrorInvalidClusterSize)
    WARPTUNE_NAME(cudaErrorNotPermitted)
    WARPTUNE_NAME(cudaErrorNotSupported)
#undef WARPTUNE_NAME
    default: return "a CUDA error";
  }
}

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

/// The driver's statuses have the same numbers.
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = cudaGetErrorName(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

// How libraries reach the driver without linking it

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* result) {
  *function = nullptr;
#define WARPTUNE_OFFER(offered) \
  if (std::strcmp(name, #offered) == 0) *function = reinterpret_cast<void*>(offered)
  WARPTUNE_OFFER(cuTensorMapEncodeTiled);
  WARPTUNE_OFFER(cuTensorMapEncodeIm2col);
  WARPTUNE_OFFER(cuTensorMapReplaceAddress);
  WARPTUNE_OFFER(cuGetErrorName);
  WARPTUNE_OFFER(cuGetErrorString);
#undef WARPTUNE_OFFER
  if (result != nullptr)
    *result = *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return *function != nullptr ? cudaSuccess : noted(warptune_refuse(name, true));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* result) {
  return cudaGetDriverEntryPoint(name, function, flags, result);
}

// What functions on tvm-ffi's tensors ask of its library: the stream, and a backtrace for an error.

void* TVMFFIEnvGetStream(int /*device_type*/, int /*device*/) { return __warptune_stream(); }

const void* TVMFFIBacktrace(const char* /*file*/, int /*line*/, const char* /*function*/,
                            int /*crosses_languages*/) {
  static constexpr struct {
    const char* data;
    size_t size;
  } none{"", 0};
  return &none;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

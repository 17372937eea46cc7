// A stand-in for libcuda.so.1 that runs nothing and times nothing. It records what the host asks of several
// kinds of GPU, and refuses what they would.

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include "stand_in.hpp"

stand_in::State& stand_in::state() {
  static auto* const only = new State;
  return *only;
}

namespace {

using stand_in::gpus;
using stand_in::state;

/// A context is its GPU's description, and a stream holds one.
const stand_in::Gpu& gpu_of(CUcontext context) { return *reinterpret_cast<const stand_in::Gpu*>(context); }
int ordinal_of(CUcontext context) { return static_cast<int>(&gpu_of(context) - gpus.data()); }
CUcontext context_of(int ordinal) {
  return reinterpret_cast<CUcontext>(const_cast<stand_in::Gpu*>(&gpus.at(ordinal)));
}

/// Not a vector, since the library still calls the driver after a thread's objects have been destroyed.
thread_local std::array<CUcontext, 16> contexts{context_of(0)};
thread_local std::size_t pushed = 0;
CUcontext& current() { return contexts.at(pushed); }

struct Code {
  CUcontext context;
  std::string image;
  int capability;
  bool is_ptx;
  std::string symbol{};
  int most_shared_bytes = 48 * 1024;
};

/// Handles are never freed, and so are kept where a leak checker sees them.
template <class Handle, class Object>
Handle keep(Object object) {
  static auto& mutex = *new std::mutex;
  static auto& all = *new std::vector<Object*>;
  const std::scoped_lock lock(mutex);
  return reinterpret_cast<Handle>(all.emplace_back(new Object(std::move(object))));
}

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

Code read_code(const void* image) {
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0) {
    const std::string text = static_cast<const char*>(image);
    return {current(), text, std::stoi(text.substr(text.find(".target sm_") + 11, 4)), true};
  }
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  const std::size_t size = std::max(header.e_shoff + (std::size_t{header.e_shnum} * header.e_shentsize),
                                    header.e_phoff + (std::size_t{header.e_phnum} * header.e_phentsize));
  return {current(),
          {static_cast<const char*>(image), size},
          static_cast<int>((header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF),
          false};
}

}  // namespace

// The names and the parameters are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
extern "C" {

[[gnu::visibility("default")]] void observe_launches(decltype(stand_in::State::observer) function) {
  state().observer = function;
}

/// A function that is not here does nothing.
CUresult cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*status*/) {
  if (version > state().version) return answer(function, nullptr);
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  void* found = dlsym(library, symbol);
  if (found == nullptr) found = dlsym(library, (std::string(symbol) + "_v2").c_str());
  return answer(function, found != nullptr ? found : reinterpret_cast<void*>(&succeed));
}

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, state().version); }
CUresult cuGetErrorName(CUresult error, const char** text) {
  return answer(text, keep<std::string*>(std::to_string(error))->c_str());
}
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return answer(text, "the stand-in refuses");
}
CUresult cuEventElapsedTime(float* /*time*/, CUevent /*start*/, CUevent /*end*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDeviceGetCount(int* count) { return answer(count, static_cast<int>(gpus.size())); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  name[std::string(gpus.at(device).name).copy(name, size - 1)] = '\0';
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return answer(uuid, CUuuid{{static_cast<char>(device)}});
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const stand_in::Gpu& gpu = gpus.at(device);
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, gpu.capability / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return answer(value, gpu.capability % 10);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return answer(value, gpu.sm_count);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, gpu.shared_kib * 1024);
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return answer(value, gpu.capability >= 90);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
      return answer(value, gpu.is_exclusive ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return answer(value, INT32_MAX);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return answer(value, 65535);
    default: return answer(value, 1024);
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, context_of(device));
}
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, current()); }
CUresult cuCtxSetCurrent(CUcontext context) { return answer(&current(), context); }
CUresult cuCtxPushCurrent(CUcontext context) { return answer(&contexts.at(++pushed), context); }
CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return answer(&pushed, pushed - 1); }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, ordinal_of(current())); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) { return answer(id, ordinal_of(context) + 1); }
CUresult cuCtxGetLimit(std::size_t* value, CUlimit /*limit*/) { return answer(value, 0); }
CUresult cuCtxSetLimit(CUlimit /*limit*/, std::size_t /*value*/) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevResource(CUcontext context, CUdevResource* resource, CUdevResourceType /*type*/) {
  const stand_in::Gpu& gpu = gpu_of(context);
  return answer(&resource->sm.smCount, gpu.sms_in_context != 0 ? gpu.sms_in_context : gpu.sm_count);
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return answer(stream, keep<CUstream>(current()));
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, *reinterpret_cast<CUcontext*>(stream));
}
CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  return answer(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

/// Device memory is only addresses. Copies move nothing, so no result can come back.
CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  static std::atomic<CUdeviceptr> next = CUdeviceptr{1} << 40;
  if (bytes > state().free_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  return answer(address, next.fetch_add(((bytes / alignment) + 1) * alignment));
}
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream /*stream*/) {
  return cuMemAlloc(address, bytes);
}
CUresult cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return answer(memory, keep<std::string*>(std::string(bytes, '\0'))->data());
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  if (which == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
    return answer(static_cast<unsigned*>(value), CU_MEMORYTYPE_DEVICE);
  return answer(static_cast<CUdeviceptr*>(value), address);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  Code code = read_code(image);
  const int own = gpu_of(current()).capability;
  if (code.capability > own || (!code.is_ptx && code.capability / 10 != own / 10))
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  return answer(module, keep<CUmodule>(std::move(code)));
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*count*/,
                            CUjit_option* /*options*/, void** /*values*/) {
  return cuModuleLoadData(module, image);
}
CUresult cuModuleUnload(CUmodule /*module*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  Code code = *reinterpret_cast<const Code*>(module);
  code.symbol = name;
  return answer(function, keep<CUfunction>(std::move(code)));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction /*function*/) {
  return answer(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  Code& code = *reinterpret_cast<Code*>(function);
  // A caller may try an attribute of a later driver first.
  if (which > CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE) return CUDA_ERROR_INVALID_VALUE;
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
  return value > gpu_of(code.context).shared_kib * 1024 ? CUDA_ERROR_INVALID_VALUE
                                                        : answer(&code.most_shared_bytes, value);
}
CUresult cuFuncSetCacheConfig(CUfunction /*function*/, CUfunc_cache /*config*/) { return CUDA_SUCCESS; }

/// The map holds its address and a hash of the rest, but for the promotion to L2, which changes no result.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* shape, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill fill) {
  std::string text;
  const auto add = [&](auto... numbers) { ((text += std::to_string(numbers) + " "), ...); };
  add(+type, rank, +interleave, +swizzle, +fill);
  for (cuuint32_t axis = 0; axis < rank; ++axis)
    add(shape[axis], axis + 1 < rank ? strides[axis] : 0, box[axis], steps[axis]);
  *map = {{reinterpret_cast<cuuint64_t>(address), state().map_flags, 0, std::hash<std::string>()(text)}};
  return CUDA_SUCCESS;
}
CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return answer(map->opaque, reinterpret_cast<cuuint64_t>(address));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** /*extra*/) {
  const Code& code = *reinterpret_cast<const Code*>(function);
  const stand_in::Gpu& gpu = gpu_of(code.context);
  if (code.context != current()) return CUDA_ERROR_INVALID_HANDLE;
  stand_in::Launch launch{.gpu = ordinal_of(code.context),
                          .symbol = code.symbol,
                          .capability = code.capability,
                          .is_ptx = code.is_ptx,
                          .blocks = config->gridDimX * config->gridDimY * config->gridDimZ,
                          .shared_bytes = config->sharedMemBytes,
                          .cluster_blocks = 1,
                          .is_dependent = false};
  for (const CUlaunchAttribute& each : std::span(config->attrs, config->numAttrs)) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.cluster_blocks = each.value.clusterDim.x * each.value.clusterDim.y * each.value.clusterDim.z;
    launch.is_dependent |= each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  }
  if (launch.blocks == 0 || std::cmp_greater(launch.shared_bytes, code.most_shared_bytes) ||
      (gpu.capability < 90 && (launch.cluster_blocks > 1 || launch.is_dependent)))
    return CUDA_ERROR_INVALID_VALUE;
  if (std::cmp_greater(launch.cluster_blocks, gpu.sm_count)) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  if (state().observer != nullptr) state().observer(config, code.image.data(), code.image.size(), parameters);
  static auto& mutex = *new std::mutex;
  const std::scoped_lock lock(mutex);
  state().launches.push_back(std::move(launch));
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
  const CUlaunchConfig config{x, y, z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

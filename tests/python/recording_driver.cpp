// A stand-in for libcuda.so.1 that runs nothing. It shows a test what the host asks of a Hopper GPU.

#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

using Observer = void (*)(const CUlaunchConfig* config, const char* image, std::size_t bytes,
                          void** parameters);
Observer observer = nullptr;

CUcontext the_context() { return reinterpret_cast<CUcontext>(&observer); }

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

std::size_t size_of_elf(const void* image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  return std::max(header.e_shoff + (std::size_t{header.e_shnum} * header.e_shentsize),
                  header.e_phoff + (std::size_t{header.e_phnum} * header.e_phentsize));
}

}  // namespace

// The names and the parameters are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
extern "C" {

void observe_launches(Observer function) { observer = function; }

CUresult cuGetProcAddress(const char* symbol, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*status*/) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  void* found = dlsym(library, symbol);
  if (found == nullptr) found = dlsym(library, (std::string(symbol) + "_v2").c_str());
  return answer(function, found != nullptr ? found : reinterpret_cast<void*>(&succeed));
}

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, 13000); }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) { return answer(text, "an error"); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int /*ordinal*/) { return answer(device, 0); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return answer(context, the_context());
}
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, the_context()); }
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuCtxGetLimit(std::size_t* value, CUlimit /*limit*/) { return answer(value, 0); }
CUresult cuCtxSetLimit(CUlimit /*limit*/, std::size_t /*value*/) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  return answer(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return answer(value, 0);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, 227 * 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return answer(value, INT32_MAX);
    default: return answer(value, 1024);
  }
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  return answer(address, reinterpret_cast<CUdeviceptr>(
                             std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment)));
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute /*which*/, CUdeviceptr address) {
  return answer(static_cast<CUdeviceptr*>(value), address);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer(module, reinterpret_cast<CUmodule>(
                            new std::string(static_cast<const char*>(image), size_of_elf(image))));
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*count*/,
                            CUjit_option* /*options*/, void** /*values*/) {
  return cuModuleLoadData(module, image);
}
CUresult cuModuleUnload(CUmodule /*module*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return answer(function, reinterpret_cast<CUfunction>(module));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction /*function*/) {
  return answer(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction /*function*/, CUfunction_attribute /*which*/, int /*value*/) {
  return CUDA_SUCCESS;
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
  *map = {{reinterpret_cast<cuuint64_t>(address), 0, 0, std::hash<std::string>()(text)}};
  return CUDA_SUCCESS;
}
CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return answer(map->opaque, reinterpret_cast<cuuint64_t>(address));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** /*extra*/) {
  const auto& image = *reinterpret_cast<const std::string*>(function);
  if (observer != nullptr) observer(config, image.data(), image.size(), parameters);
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

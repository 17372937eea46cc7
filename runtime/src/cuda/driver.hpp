#pragma once

#include <cuda.h>  // NVIDIA's disclaimer and U.S. Government notice apply: see notices/nvidia.txt.

#include <string>
#include <string_view>

namespace warptune::cuda {

// Each driver function that is used, listed once.
#define WARPTUNE_DRIVER_FUNCTIONS(X)                              \
  X(cuCtxGetCurrent, context_get_current)                         \
  X(cuCtxGetDevice, context_get_device)                           \
  X(cuCtxGetId, context_get_id)                                   \
  X(cuCtxPopCurrent, context_pop)                                 \
  X(cuCtxPushCurrent, context_push)                               \
  X(cuCtxSetCurrent, context_set_current)                         \
  X(cuCtxSynchronize, context_synchronize)                        \
  X(cuDeviceGet, device_get)                                      \
  X(cuDeviceGetAttribute, device_get_attribute)                   \
  X(cuDeviceGetCount, device_get_count)                           \
  X(cuDeviceGetName, device_get_name)                             \
  X(cuDeviceGetUuid, device_get_uuid)                             \
  X(cuDevicePrimaryCtxRetain, primary_context_retain)             \
  X(cuDriverGetVersion, driver_get_version)                       \
  X(cuEventCreate, event_create)                                  \
  X(cuEventDestroy, event_destroy)                                \
  X(cuEventElapsedTime, event_elapsed_time)                       \
  X(cuEventRecord, event_record)                                  \
  X(cuFuncGetAttribute, function_get_attribute)                   \
  X(cuFuncSetAttribute, function_set_attribute)                   \
  X(cuGetErrorName, get_error_name)                               \
  X(cuGetErrorString, get_error_string)                           \
  X(cuGraphDestroy, graph_destroy)                                \
  X(cuGraphExecDestroy, graph_executable_destroy)                 \
  X(cuGraphInstantiateWithFlags, graph_instantiate)               \
  X(cuGraphLaunch, graph_launch)                                  \
  X(cuInit, init)                                                 \
  X(cuLaunchKernel, launch_kernel)                                \
  X(cuLaunchKernelEx, launch_kernel_ex)                           \
  X(cuMemAlloc, memory_allocate)                                  \
  X(cuMemAllocAsync, memory_allocate_async)                       \
  X(cuMemFree, memory_free)                                       \
  X(cuMemFreeAsync, memory_free_async)                            \
  X(cuMemHostAlloc, memory_host_allocate)                         \
  X(cuMemcpy2DAsync, memory_copy_rows_async)                      \
  X(cuMemcpyAsync, memory_copy_async)                             \
  X(cuMemsetD2D8Async, memory_set_rows_async)                     \
  X(cuMemsetD8Async, memory_set_async)                            \
  X(cuModuleGetFunction, module_get_function)                     \
  X(cuModuleGetGlobal, module_get_global)                         \
  X(cuModuleLoadDataEx, module_load)                              \
  X(cuModuleUnload, module_unload)                                \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, resident_blocks) \
  X(cuOccupancyMaxActiveClusters, resident_clusters)              \
  X(cuPointerGetAttribute, pointer_get_attribute)                 \
  X(cuStreamBeginCapture, stream_begin_capture)                   \
  X(cuStreamCreate, stream_create)                                \
  X(cuStreamDestroy, stream_destroy)                              \
  X(cuStreamEndCapture, stream_end_capture)                       \
  X(cuStreamGetCtx, stream_get_context)                           \
  X(cuStreamIsCapturing, stream_is_capturing)                     \
  X(cuStreamSynchronize, stream_synchronize)                      \
  X(cuStreamWaitEvent, stream_wait_event)                         \
  X(cuTensorMapEncodeIm2col, tensor_map_encode_im2col)            \
  X(cuTensorMapEncodeTiled, tensor_map_encode_tiled)              \
  X(cuTensorMapReplaceAddress, tensor_map_replace_address)        \
  X(cuThreadExchangeStreamCaptureMode, thread_exchange_capture_mode)

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a declarator
#define WARPTUNE_DECLARE(function, member) decltype(&function) member = nullptr;
  WARPTUNE_DRIVER_FUNCTIONS(WARPTUNE_DECLARE)
#undef WARPTUNE_DECLARE

  /// Null before CUDA 12.4.
  decltype(&cuCtxGetDevResource) context_get_resource = nullptr;

  /// Such as 13000.
  int version = 0;
};

const Driver& load_driver();

/// Loads and initialises the driver on first use. Throws a DeviceError if there is none.
/// It is never unloaded; after it has shut down at exit, its functions return an error.
inline const Driver& driver() {
  static const Driver& loaded = load_driver();
  return loaded;
}

/// 0 if there is no driver.
int device_count();
std::string why_no_driver();

std::string error_text(CUresult result);

[[noreturn]] void fail(CUresult result, std::string_view doing);
inline void check(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) fail(result, doing);
}

}  // namespace warptune::cuda

#include "cuda/contexts.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "cuda/cuda_backend.hpp"
#include "system/growing_map.hpp"

namespace warptune::cuda {
namespace {

using Backends = GrowingMap<unsigned long long, std::unique_ptr<Backend>>;

/// By the context's id, because a new context may get the handle of one that was destroyed.
Backend& backend_of_context(const Context& context) {
  static auto* const backends = new Backends;
  unsigned long long id = 0;
  check(context.api->context_get_id(context.handle, &id), "identifying a CUDA context");
  return *backends->find_or_add(id, [&] { return make_backend(context); });
}

}  // namespace

Backend& primary_backend(int ordinal) {
  const Driver& api = driver();
  if (ordinal < 0 || ordinal >= device_count()) {
    throw DeviceError(
        fmt::format("there is no cuda:{}; the driver lists {} GPU(s)", ordinal, device_count()));
  }
  CUdevice device = 0;
  CUcontext handle = nullptr;
  check(api.device_get(&device, ordinal), "opening the GPU");
  // Never released, because modules and graphs may outlive every object of ours.
  check(api.primary_context_retain(&handle, device), "creating the GPU's context");
  return backend_of_context({.api = &api, .handle = handle, .is_default = ordinal == 0});
}

Backend& backend_of_stream(NativeStream stream) {
  const Driver& api = driver();
  CUcontext handle = nullptr;
  if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    api.context_get_current(&handle);
    if (handle == nullptr) return primary_backend(0);
  } else {
    check(api.stream_get_context(stream, &handle), "finding a stream's context");
  }
  return backend_of_context({.api = &api, .handle = handle, .is_default = false});
}

}  // namespace warptune::cuda

#include "cuda/contexts.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "cuda/cuda_backend.hpp"
#include "system/growing_map.hpp"

namespace warptune::cuda {
namespace {

// Constant-initialised, so that a launch does not pay for a guard, and never destroyed.
union Backends {
  constexpr Backends() : by_id() {}
  ~Backends() {}
  /// By the context's id, because a new context may get the handle of one that was destroyed.
  GrowingMap<unsigned long long, std::unique_ptr<Backend>> by_id;
} backends;

[[gnu::noinline]] Backend& add_backend(unsigned long long id, const Context& context) {
  return *backends.by_id.find_or_add(id, [&] { return make_backend(context); });
}

[[gnu::always_inline]] inline Backend& backend_of_context(const Driver& api, CUcontext handle,
                                                          bool is_default) {
  unsigned long long id = 0;
  check(api.context_get_id(handle, &id), "identifying a CUDA context");
  const auto* known = backends.by_id.find(id);
  return known != nullptr ? **known
                          : add_backend(id, {.api = &api, .handle = handle, .is_default = is_default});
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
  return backend_of_context(api, handle, ordinal == 0);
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
  return backend_of_context(api, handle, false);
}

}  // namespace warptune::cuda

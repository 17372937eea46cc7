#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <warptune/error.hpp>

namespace warptune::cuda {
namespace {

/// Functions are asked for as this release had them. Later ones changed the parameters of some.
constexpr int interface_version = 12000;

struct Loaded {
  Driver driver;
  int device_count = 0;
  /// Empty if the driver is usable.
  std::string problem;
};

std::string describe(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.get_error_name(result, &name) != CUDA_SUCCESS ||
      api.get_error_string(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{}, {}", text, name);
}

Loaded load() {
  Loaded loaded;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.problem = "the NVIDIA driver, libcuda.so.1, is not installed"};
  const auto find = reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(library, "cuGetProcAddress_v2"));
  if (find == nullptr) return {.problem = "the NVIDIA driver is older than CUDA 12"};

  const auto resolve = [&]<class Function>(const char* name, Function& function) {
    void* address = nullptr;
    find(name, &address, interface_version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    function = reinterpret_cast<Function>(address);
    if (address == nullptr) loaded.problem = fmt::format("the NVIDIA driver has no {}", name);
  };
#define WARPTUNE_RESOLVE(function, member) resolve(#function, loaded.driver.member);
  WARPTUNE_DRIVER_FUNCTIONS(WARPTUNE_RESOLVE)
#undef WARPTUNE_RESOLVE
  if (!loaded.problem.empty()) return loaded;
  loaded.driver.context_get_resource =
      reinterpret_cast<decltype(&cuCtxGetDevResource)>(dlsym(library, "cuCtxGetDevResource"));

  CUresult result = loaded.driver.init(0);
  if (result == CUDA_SUCCESS) result = loaded.driver.driver_get_version(&loaded.driver.version);
  if (result == CUDA_SUCCESS) result = loaded.driver.device_get_count(&loaded.device_count);
  if (result != CUDA_SUCCESS) loaded.problem = describe(loaded.driver, result);
  return loaded;
}

const Loaded& loaded() {
  static const auto* const instance = new Loaded(load());
  return *instance;
}

}  // namespace

const Driver& load_driver() {
  const Loaded& instance = loaded();
  if (!instance.problem.empty()) throw DeviceError("there is no GPU: " + instance.problem);
  return instance.driver;
}

int device_count() { return loaded().device_count; }

std::string why_no_driver() { return loaded().problem.empty() ? "the driver lists none" : loaded().problem; }

std::string error_text(CUresult result) { return describe(driver(), result); }

void fail(CUresult result, std::string_view doing) {
  const std::string message = fmt::format("{} failed: {}", doing, error_text(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

}  // namespace warptune::cuda

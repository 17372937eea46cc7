#pragma once

#include <array>
#include <memory>
#include <string>
#include <warptune/signature.hpp>

#include "device/backend.hpp"

namespace warptune {

/// One of the kernels in checking.cu or timing.cu, loaded on a device.
class BuiltinKernel {
 public:
  BuiltinKernel(Device device, const std::string& name);

  /// Compiles them side by side, once, so that the constructors find them in the cache.
  static void compile_all(const DeviceInfo& device);

  template <class... Args>
  void operator()(NativeStream stream, const Grid& grid, const Grid& block, Args... args) const {
    alignas(8) std::array<std::byte, (... + (sizeof(Args) + 8))> buffer{};
    signature_.pack(buffer, args...);
    std::array<void*, sizeof...(Args)> addresses{};
    for (std::size_t index = 0; index < addresses.size(); ++index)
      addresses[index] = &buffer[signature_.parameters[index].offset];
    module_->launch(stream, {.grid = grid}, block, addresses.data());
  }

 private:
  Signature signature_;
  std::shared_ptr<Module> module_;
};

}  // namespace warptune

#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace bench {

/// One of NVIDIA's libraries, loaded at run time so that the benchmarks start on a host without it.
class PeerLibrary {
 public:
  explicit PeerLibrary(const std::string& name) {
    for (const char* folder : {"", "/usr/local/cuda/lib64/", CUDA_LIBRARY_DIR "/"}) {
      handle_ = dlopen((folder + name).c_str(), RTLD_NOW);
      if (handle_ != nullptr) return;
    }
    throw std::runtime_error(name + " was not found; put its folder in LD_LIBRARY_PATH");
  }

  [[nodiscard]] void* handle() const { return handle_; }

  template <class Function, class... Args>
  void call(const char* name, Args... args) const {
    auto* const function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr || function(args...) != 0)
      throw std::runtime_error(std::string(name) + " failed");
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace bench

#define PEER_CALL(library, function, ...) (library).call<decltype(function)>(#function, __VA_ARGS__)

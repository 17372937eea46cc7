#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

// Calls the CUDA driver directly, as a user's program or a peer would. It is loaded at run time, so that
// the tests and benchmarks also start on a host that has none.

namespace raw {

template <class Function>
Function* find(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* address = library != nullptr ? dlsym(library, name) : nullptr;
  if (address == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
  return reinterpret_cast<Function*>(address);
}

inline void check(CUresult result, const char* name) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(std::string(name) + " failed with " + std::to_string(result));
}

}  // namespace raw

// In two steps, so that cuda.h first adds its version suffix to the name.
#define RAW_QUOTE(function) #function
#define RAW_FUNCTION(function) raw::find<decltype(function)>(RAW_QUOTE(function))
#define RAW_CALL(function, ...) raw::check(RAW_FUNCTION(function)(__VA_ARGS__), #function)

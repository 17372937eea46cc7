#include "system/shared_library.hpp"

#include <dlfcn.h>

#include <atomic>
#include <warptune/error.hpp>

#include "system/descriptor.hpp"

namespace warptune {
namespace {

/// dlopen returns an object that is already loaded under the same name, and descriptor numbers are reused.
/// So each load spells the path in a way of its own: a serial number in binary, as "./" and "/".
std::string unique_path(const Descriptor& file) {
  static std::atomic<std::uint64_t> serial = 1;
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = serial++; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.get());
}

}  // namespace

SharedLibrary::SharedLibrary(std::string_view image, const std::string& failure) {
  const Descriptor file = Descriptor::in_memory(image);
  void* const handle = dlopen(unique_path(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (handle == nullptr) throw DeviceError(failure + ": " + dlerror());
  handle_.reset(handle, dlclose);
}

void* SharedLibrary::find(const std::string& symbol) const { return dlsym(handle_.get(), symbol.c_str()); }

}  // namespace warptune

#include <fmt/format.h>

#include <charconv>
#include <warptune/device.hpp>
#include <warptune/error.hpp>

#include "cpu/cpu_backend.hpp"
#include "cuda/contexts.hpp"
#include "cuda/driver.hpp"
#include "device/backend.hpp"
#include "system/log.hpp"

namespace warptune {

Device Device::best() {
  if (cuda_count() > 0) return cuda(0);
  warn_once("cpu", fmt::format("no GPU was found ({}), so kernels run on the CPU", cuda::why_no_driver()));
  return cpu();
}

Device Device::cpu() { return Device(cpu::backend().info()); }

Device Device::cuda(int ordinal) { return Device(cuda::primary_backend(ordinal).info()); }

Device Device::parse(const std::string& name) {
  if (name == "best") return best();
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda(0);
  if (name.starts_with("cuda:")) {
    int ordinal = 0;
    const auto [end, error] = std::from_chars(name.data() + 5, name.data() + name.size(), ordinal);
    if (error == std::errc() && *end == '\0') return cuda(ordinal);
  }
  throw OptionError("unknown device '" + name + "'; give cpu or cuda:N");
}

int Device::cuda_count() { return cuda::device_count(); }

std::string Device::to_string() const { return is_cpu() ? "cpu" : fmt::format("cuda:{}", info().ordinal); }

OwnedStream Device::create_stream() const {
  return {*this, {backend_of(*this).create_stream(), [backend = &backend_of(*this)](NativeStream each) {
                    backend->destroy_stream(each);
                  }}};
}

void Device::synchronize() const { backend_of(*this).synchronize_all(); }

Device Stream::device_of(CUstream_st* native) {
  return detail::Access::device(cuda::backend_of_stream(native));
}

bool Stream::is_capturing() const { return backend_of(device_).is_capturing(native_); }

void Stream::synchronize() const { backend_of(device_).synchronize(native_); }

}  // namespace warptune

#include <fmt/format.h>

#include <warptune/buffer.hpp>
#include <warptune/error.hpp>

#include "device/backend.hpp"

namespace warptune {
namespace {

void transfer(Device device, const Stream* stream, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (stream == nullptr) device.synchronize();
  const Stream used = stream != nullptr ? *stream : device.stream();
  if (used.is_capturing()) throw DeviceError("a Buffer cannot be copied on a stream that is being captured");
  backend_of(used.device()).copy(used.native(), to, from, bytes);
  used.synchronize();
}

void check_size(std::size_t host_bytes, std::size_t device_bytes) {
  if (host_bytes == device_bytes) return;
  throw ArgumentError(
      fmt::format("a Buffer has {} bytes, but the host data has {}", device_bytes, host_bytes));
}

}  // namespace

Allocation::Allocation(Device device, std::size_t count, std::size_t element_bytes, const void* host)
    : device_(device) {
  if (__builtin_mul_overflow(count, element_bytes, &bytes_) || bytes_ > PTRDIFF_MAX) {
    throw DeviceError(fmt::format("cannot allocate {} elements of {} bytes", count, element_bytes));
  }
  if (bytes_ == 0) return;
  Backend& backend = backend_of(device);
  // Not the default stream, which would wait for others' work and break their graph captures.
  const OwnedStream stream = device.create_stream();
  data_ = backend.allocate(bytes_);
  try {
    if (host != nullptr) {
      backend.copy(stream.native(), data_, host, bytes_);
    } else {
      backend.fill(stream.native(), data_, 0, bytes_);
    }
    stream.synchronize();
  } catch (...) {
    backend.release(data_);
    throw;
  }
}

Allocation::~Allocation() {
  if (data_ != nullptr) backend_of(device_).release(data_);
}

void Allocation::read(std::span<std::byte> host, const Stream* stream) const {
  check_size(host.size(), bytes_);
  transfer(device_, stream, host.data(), data_, bytes_);
}

void Allocation::write(std::span<const std::byte> host, const Stream* stream) {
  check_size(host.size(), bytes_);
  transfer(device_, stream, data_, host.data(), bytes_);
}

void Allocation::check_range(std::size_t first, std::size_t count, std::size_t element_bytes) const {
  const std::size_t size = bytes_ / element_bytes;
  if (first <= size && count <= size - first) return;
  throw ArgumentError(
      fmt::format("{} elements from index {} do not lie within a Buffer of {}", count, first, size));
}

}  // namespace warptune

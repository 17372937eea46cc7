#include "device/stream_memory.hpp"

#include <fmt/format.h>

#include <map>
#include <warptune/error.hpp>

#include "system/mutex.hpp"

namespace warptune {
namespace {

struct Allocators {
  DataMutex mutex;
  std::map<const Backend*, std::shared_ptr<const Allocator>> by_device;
};

Allocators& allocators() {
  static auto* const instance = new Allocators;
  return *instance;
}

}  // namespace

void set_allocator(Device device, Allocator allocator) {
  if (!allocator.allocate != !allocator.release)
    throw OptionError("an Allocator needs both allocate and release");
  auto shared = allocator.allocate ? std::make_shared<const Allocator>(std::move(allocator)) : nullptr;
  const std::scoped_lock lock(allocators().mutex);
  allocators().by_device[&backend_of(device)].swap(shared);
}

std::shared_ptr<const Allocator> allocator_of(Device device) {
  const std::scoped_lock lock(allocators().mutex);
  return allocators().by_device[&backend_of(device)];
}

StreamMemory::StreamMemory(const MemoryStreams& streams, std::size_t bytes) : bytes_(bytes) {
  const Stream user = streams.user;
  Backend& backend = backend_of(user.device());
  const std::shared_ptr<const Allocator> allocator = allocator_of(user.device());
  void* memory = allocator ? allocator->allocate(streams.owner, bytes)
                           : backend.allocate_on(streams.owner.native(), bytes);
  if (memory == nullptr)
    throw OutOfMemoryError(
        fmt::format("the program's allocator has no {} bytes on {}", bytes, user.device().to_string()));
  memory_ = {
      static_cast<std::byte*>(memory), [&backend, user, allocator](std::byte* released) {
        if (!allocator) return backend.release_on(user.native(), released);
        try {
          user.synchronize();
        } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a fault was reported when it happened
        }
        allocator->release(released);
      }};
  if (user.native() != streams.owner.native()) backend.order(user.native(), streams.owner.native());
}

}  // namespace warptune

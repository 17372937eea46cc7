#include "call/workspace_pool.hpp"

#include <algorithm>
#include <utility>
#include <warptune/error.hpp>

namespace warptune {
namespace {

constexpr std::uintptr_t per_thread_stream = 2;

}  // namespace

WorkspacePool::~WorkspacePool() {
  sets_.for_each([this](const Owner&, const std::unique_ptr<Set>& set) {
    for (Block& block : set->by_slot) release(block);
  });
}

WorkspacePool::Block WorkspacePool::allocate(NativeStream stream, std::size_t bytes) const {
  try {
    return {.address = backend_->allocate(bytes), .bytes = bytes};
  } catch (const OutOfMemoryError&) {
    std::shared_ptr<const Allocator> allocator = allocator_of(device_);
    void* address = allocator ? allocator->allocate({device_, stream}, bytes) : nullptr;
    if (address == nullptr) throw;
    return {.address = address, .bytes = bytes, .allocator = std::move(allocator)};
  }
}

void WorkspacePool::release(Block& block) noexcept {
  const Block released = std::exchange(block, {});
  if (released.address == nullptr || released.captured) return;
  if (!released.allocator) return backend_->release(released.address);
  try {
    backend_->synchronize_all();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the device is lost, or has shut down
  }
  released.allocator->release(released.address);
}

std::unique_lock<std::mutex> WorkspacePool::provide(NativeStream stream, std::span<WorkspaceNeed> needs) {
  const bool is_per_thread = reinterpret_cast<std::uintptr_t>(stream) == per_thread_stream;
  const Owner owner{.stream = stream,
                    .thread = is_per_thread ? std::this_thread::get_id() : std::thread::id()};
  Set& set = *sets_.find_or_add(owner, [] { return std::make_unique<Set>(); });
  std::unique_lock lock(set.mutex);
  const bool capturing = backend_->is_capturing(stream);
  for (WorkspaceNeed& need : needs) {
    if (need.address != nullptr || need.bytes == 0) continue;
    if (set.by_slot.size() <= need.slot) set.by_slot.resize(need.slot + 1);
    Block& block = set.by_slot[need.slot];
    if (block.bytes < need.bytes) {
      // Growing by half at least bounds both the waits for the device and the memory that graphs keep.
      const std::size_t bytes = std::max(need.bytes, block.bytes + (block.bytes / 2));
      // Releasing waits for the device, which a capture does not allow.
      block.captured |= capturing;
      release(block);
      block = allocate(stream, bytes);
    }
    block.captured |= capturing;
    need.address = block.address;
  }
  return lock;
}

}  // namespace warptune

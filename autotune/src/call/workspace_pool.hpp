#pragma once

#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "call/recipe.hpp"
#include "device/stream_memory.hpp"
#include "system/growing_map.hpp"

namespace warptune {

/// One kernel's workspaces on one device, a set for each stream.
class WorkspacePool {
 public:
  explicit WorkspacePool(Device device) : device_(device), backend_(&backend_of(device)) {}
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;
  ~WorkspacePool();

  /// Gives each need an address. Hold the lock until the last stage is enqueued, so that threads that share
  /// a stream do not interleave their stages.
  [[nodiscard]] std::unique_lock<std::mutex> provide(NativeStream stream, std::span<WorkspaceNeed> needs);

 private:
  struct Block {
    void* address = nullptr;
    std::size_t bytes = 0;
    /// A graph holds its address and may outlive the kernel, so it is never released.
    bool captured = false;
    /// Null if the memory is the driver's.
    std::shared_ptr<const Allocator> allocator{};
  };
  struct Set {
    std::mutex mutex;
    std::vector<Block> by_slot;
  };
  /// CUDA's per-thread stream has one handle for all threads.
  struct Owner {
    NativeStream stream;
    std::thread::id thread;
    bool operator==(const Owner&) const = default;
  };
  struct OwnerHash {
    std::size_t operator()(const Owner& owner) const { return std::hash<NativeStream>()(owner.stream); }
  };

  [[nodiscard]] Block allocate(NativeStream stream, std::size_t bytes) const;
  void release(Block& block) noexcept;

  Device device_;
  Backend* backend_;
  GrowingMap<Owner, std::unique_ptr<Set>, OwnerHash> sets_;
};

}  // namespace warptune

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cpu/abi.hpp"

namespace warptune::cpu {

inline constexpr std::int64_t max_shared_bytes = std::int64_t{227} * 1024;

/// What the blocks of one launch have in common.
struct BlockJob {
  const KernelInfo* kernel;
  void** parameters;
  Index grid;
  Index block;
  unsigned dynamic_shared_bytes;
  /// Stops the other blocks, which may be waiting for the one that failed.
  mutable std::atomic<bool> has_failed = false;
};

class BlockRunner;

/// Not thread_local, which is destroyed before the static objects that may still launch. The caller finds the
/// process's, because ThreadSanitizer cannot see how the runner's own code would share it.
struct IdleRunners {
  std::mutex mutex;
  std::vector<std::shared_ptr<BlockRunner>> runners;
};

/// Runs blocks `first` to `last - 1` on this host thread. Returns why one failed, or nothing.
std::string run_blocks(IdleRunners& idle, const BlockJob& job, std::int64_t first,
                       std::int64_t last) noexcept;

}  // namespace warptune::cpu

#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "system/mutex.hpp"

namespace warptune {

/// Tells when a key that could not be tuned is tried again. The first call after the failure does so, and
/// then ever fewer, but always one a second.
class Retry {
 public:
  /// Counts a call. If it is due, the next attempt is already put off.
  bool is_due() {
    // A forked child has none of its parent's background jobs.
    const bool was_forked = generation_ != fork_generation();
    if (!was_forked && --calls_left_ > 0 && Clock::now() < due_.load()) return false;
    generation_ = fork_generation();
    interval_ = std::min(2 * interval_, most_calls);
    postpone();
    return true;
  }

  void postpone() {
    calls_left_ = interval_.load();
    due_ = Clock::now() + std::chrono::seconds(1);
  }

  /// While a background job has the key.
  void suspend() {
    calls_left_ = INT64_MAX;
    due_ = Clock::time_point::max();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::int64_t most_calls = 256;

  std::atomic<unsigned> generation_ = fork_generation();
  std::atomic<std::int64_t> interval_ = 1;
  std::atomic<std::int64_t> calls_left_ = 1;
  std::atomic<Clock::time_point> due_ = Clock::time_point::max();
};

}  // namespace warptune

#pragma once

#include <algorithm>
#include <vector>

#include "call/key.hpp"
#include "system/mutex.hpp"
#include "trial/runner.hpp"

namespace warptune {

/// Held while tuning, so that threads that meet a new key tune it once.
///
/// A reference or a reset may call kernels that have to tune. Such a nested tuning never waits for the lock,
/// since its holder may be this thread, or one that is waiting for this thread's own.
class TuningLock {
 public:
  TuningLock(Mutex& mutex, const Key& key) {
    const std::pair<const Mutex*, Key> own(&mutex, key);
    if (std::ranges::count(held(), own) != 0)
      throw Postponed("its own reference or reset calls it with the key that is being tuned");
    lock_ = held().empty() ? mutex.lock_interruptibly() : std::unique_lock(mutex, std::try_to_lock);
    held().push_back(own);
  }
  TuningLock(const TuningLock&) = delete;
  TuningLock& operator=(const TuningLock&) = delete;
  ~TuningLock() { held().pop_back(); }

 private:
  static std::vector<std::pair<const Mutex*, Key>>& held() {
    thread_local std::vector<std::pair<const Mutex*, Key>> of_this_thread;
    return of_this_thread;
  }

  std::unique_lock<Mutex> lock_;
};

}  // namespace warptune

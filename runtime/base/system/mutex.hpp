// Locks that survive a fork. The library runs threads of its own, so a program cannot know whether one of
// them holds a lock at the moment that it forks.
#pragma once

#include <atomic>
#include <mutex>

namespace warptune {

/// Never 0, and larger in a forked child than in its parent.
unsigned fork_generation();

/// A mutex that a forked child finds unlocked, since the thread that held it is not there. It may be held for
/// long, provided that the data it guards is whole meanwhile.
class Mutex {
 public:
  void lock();
  bool try_lock();
  void unlock();
  /// Runs the program's interrupt check while it waits.
  [[nodiscard]] std::unique_lock<Mutex> lock_interruptibly();

 private:
  /// The fork generation that locked it, or 0.
  std::atomic<unsigned> holder_ = 0;
};

/// Makes a fork wait while it is locked, so that the child gets no data that is half changed. Any number of
/// threads can hold it at once.
struct ForkDelay {
  static void lock();
  static void unlock();
};

/// For short changes of data that a forked child goes on using.
class DataMutex {
 public:
  void lock() {
    ForkDelay::lock();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkDelay::unlock();
  }

 private:
  Mutex mutex_;
};

}  // namespace warptune

#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

namespace warptune {

/// Keeps what is slow to start, such as a helper process, between its uses, and destroys what has been idle
/// for long. The pool itself must never be destroyed, since a thread of its own does that.
template <class T>
class IdlePool {
 public:
  explicit IdlePool(std::chrono::milliseconds patience) : patience_(patience) {}

  /// The one that was used last, or null.
  std::unique_ptr<T> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> item = std::move(idle_.back().item);
    idle_.pop_back();
    return item;
  }

  void put(std::unique_ptr<T> item) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back({.item = std::move(item), .expiry = Clock::now() + patience_});
    if (is_watched_) return;
    std::thread([this] { watch(); }).detach();
    is_watched_ = true;
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Idle {
    std::unique_ptr<T> item;
    Clock::time_point expiry;
  };

  void watch() {
    std::unique_lock lock(mutex_);
    while (!idle_.empty()) {
      const Clock::time_point expiry = idle_.front().expiry;
      std::unique_ptr<T> expired;
      if (expiry <= Clock::now()) {
        expired = std::move(idle_.front().item);
        idle_.pop_front();
      }
      lock.unlock();
      expired.reset();
      std::this_thread::sleep_until(expiry);
      lock.lock();
    }
    is_watched_ = false;
  }

  std::chrono::milliseconds patience_;
  std::mutex mutex_;
  /// The longest idle first.
  std::deque<Idle> idle_;
  bool is_watched_ = false;
};

}  // namespace warptune

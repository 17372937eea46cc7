#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>
#include <warptune/function_ref.hpp>

namespace warptune {

/// Threads that wait for work, so that a launch on the CPU does not pay for starting them.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Runs `work` here and on up to `threads - 1` pool threads, and returns when all have returned.
  /// `work` shares out its own items, and must not throw. A busy pool leaves the caller to work alone.
  void run(int threads, FunctionRef<void()> work);

 private:
  void serve();

  std::mutex in_use_;
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable finished_;
  std::vector<std::thread> threads_;
  const FunctionRef<void()>* work_ = nullptr;
  int vacancies_ = 0;
  int working_ = 0;
  bool stopping_ = false;
};

}  // namespace warptune

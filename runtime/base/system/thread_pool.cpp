#include "system/thread_pool.hpp"

#include <utility>

namespace warptune {

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(int threads, FunctionRef<void()> work) {
  std::unique_lock turn(in_use_, std::defer_lock);
  if (threads <= 1 || !turn.try_lock()) {
    work();
    return;
  }
  std::unique_lock lock(mutex_);
  while (std::cmp_less(threads_.size(), threads - 1)) threads_.emplace_back([this] { serve(); });
  work_ = &work;
  vacancies_ = threads - 1;
  lock.unlock();
  wanted_.notify_all();
  work();
  lock.lock();
  vacancies_ = 0;
  finished_.wait(lock, [this] { return working_ == 0; });
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    wanted_.wait(lock, [this] { return vacancies_ > 0 || stopping_; });
    if (stopping_) return;
    --vacancies_;
    ++working_;
    const FunctionRef<void()> work = *work_;
    lock.unlock();
    work();
    lock.lock();
    if (--working_ == 0) finished_.notify_one();
  }
}

}  // namespace warptune

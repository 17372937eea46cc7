#include "system/mutex.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "system/interrupt.hpp"

namespace warptune {
namespace {

constexpr std::chrono::milliseconds poll_interval{1};
/// A thread that delays a fork may itself be waiting for the forking thread, as for Python's GIL.
constexpr std::chrono::seconds longest_fork_delay{1};

std::atomic<unsigned> generation = 1;
std::atomic<int> forks_waiting = 0;
std::atomic<int> delaying_threads = 0;
thread_local int delay_depth = 0;

int own_delays() { return delay_depth > 0 ? 1 : 0; }

void before_fork() {
  ++forks_waiting;
  const auto deadline = std::chrono::steady_clock::now() + longest_fork_delay;
  while (delaying_threads > own_delays() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(poll_interval);
}

void after_fork_in_child() {
  ++generation;
  forks_waiting = 0;
  delaying_threads = own_delays();
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, [] { --forks_waiting; }, after_fork_in_child);

}  // namespace

unsigned fork_generation() { return generation.load(std::memory_order_relaxed); }

bool Mutex::try_lock() {
  const unsigned own = fork_generation();
  return holder_.exchange(own, std::memory_order_acquire) != own;
}

void Mutex::lock() {
  while (!try_lock()) holder_.wait(fork_generation(), std::memory_order_relaxed);
}

void Mutex::unlock() {
  holder_ = 0;
  holder_.notify_one();
}

std::unique_lock<Mutex> Mutex::lock_interruptibly() {
  for (std::chrono::milliseconds waited{0}; !try_lock(); waited += poll_interval) {
    if ((waited % interrupt_interval).count() == 0) check_interrupt();
    std::this_thread::sleep_for(poll_interval);
  }
  return {*this, std::adopt_lock};
}

void ForkDelay::lock() {
  if (delay_depth++ > 0) return;
  for (++delaying_threads; forks_waiting > 0; ++delaying_threads) {
    --delaying_threads;
    std::this_thread::sleep_for(poll_interval);
  }
}

void ForkDelay::unlock() {
  if (--delay_depth == 0) --delaying_threads;
}

}  // namespace warptune

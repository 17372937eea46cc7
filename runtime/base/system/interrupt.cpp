#include "system/interrupt.hpp"

#include <atomic>

namespace warptune {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void install_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() {
  if (const auto check = interrupt_check.load()) check();
}

std::unique_lock<std::timed_mutex> lock_interruptibly(std::timed_mutex& mutex) {
  // By the system's clock, since GCC 12's ThreadSanitizer does not see a lock that is timed by the steady
  // one.
  while (!mutex.try_lock_until(std::chrono::system_clock::now() + interrupt_interval)) check_interrupt();
  return {mutex, std::adopt_lock};
}

}  // namespace warptune

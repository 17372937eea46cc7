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

}  // namespace warptune
